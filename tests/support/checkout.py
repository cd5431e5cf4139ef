"""A scratch checkout, driven through the real `runeya` command."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import urllib.error
import urllib.request
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from runeya.core.paths import DataDir
from runeya.core.process.runtime import RuntimeDir

from .programs import PYTHON, is_alive
from .waiting import until

RUNEYA = str(Path(sys.executable).with_name("runeya"))
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Checkout:
    def __init__(self, root):
        root.mkdir(parents=True)
        self.root = root.resolve()
        self.data = self.root / ".runeya"
        self.runtime = RuntimeDir.of(DataDir(self.data))
        self.env = {**os.environ, "TEST_CHECKOUT": uuid.uuid4().hex}
        self._spawned = []

    # Describing the stack

    def services(self, *services):
        self.state("services.json", list(services))

    def state(self, name, content):
        self.data.mkdir(exist_ok=True)
        draft = self.data / f".{name}.tmp"
        draft.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        draft.replace(self.data / name)

    def script(self, name, source):
        """Writes a Python program, and returns the command that runs it."""
        (self.root / name).write_text(textwrap.dedent(source))
        return f"{PYTHON} -S {name}"

    # Commands

    def run(self, *args, code=0, stdin="", env=None, cwd=None):
        done = subprocess.run(
            [RUNEYA, *map(str, args)],
            cwd=cwd or self.root,
            env={**self.env, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, f"{args}: {done.stdout}{done.stderr}"
        return done

    def spawn(self, *args, env=None):
        """A command in the background, with its output in the files `.out` and `.err`."""
        out, err = (self.root.parent / f"{uuid.uuid4().hex}.{part}" for part in ("out", "err"))
        with out.open("wb") as stdout, err.open("wb") as stderr:
            process = subprocess.Popen(
                [RUNEYA, *map(str, args)],
                cwd=self.root,
                env={**self.env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        process.out, process.err = out, err
        self._spawned.append(process)
        return process

    def up(self, *args, **options):
        return self.run("up", "-d", *args, **options)

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def json_lines(self, *args):
        return [json.loads(line) for line in self.run(*args, "--json").stdout.splitlines()]

    def status(self):
        return {row["label"]: row for row in self.json("status")}

    def output(self, *names):
        """All that the services have printed."""
        return self.run("logs", *names, "--plain", "-n", "all").stdout

    def events(self):
        return self.json_lines("events", "-n", "all")

    # The API, which is much cheaper to poll than a command

    def request(self, method, path, body=None, headers=None):
        """Returns the status and the parsed body."""
        address = self.runtime.controller.holder()
        request = urllib.request.Request(
            f"{address.url}/api/v1{path}",
            data=body if body is None or isinstance(body, bytes) else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {address.token}"} if headers is None else headers,
            method=method,
        )
        try:
            with _DIRECT.open(request, timeout=120) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code, json.load(refusal)

    def api(self, method, path, body=None):
        status, answer = self.request(method, path, body)
        assert status == 200, answer
        return answer

    def row(self, label):
        return next(row for row in self.api("GET", "/services") if row["label"] == label)

    def until_row(self, label, condition=lambda row: True, **expected):
        def matching():
            row = self.row(label)
            return row if expected.items() <= row.items() and condition(row) else None

        return until(matching, what=lambda: f"{expected}, but it is {self.row(label)}")

    # Processes

    def kill(self, *daemons, number=signal.SIGKILL):
        """Kill "controller", "agent" or "keeper", with none noticing another's death first."""
        pids = [getattr(self.runtime, name).holder().pid for name in daemons]
        for each in (signal.SIGSTOP, number, signal.SIGCONT):
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, each)
        until(lambda: not any(map(is_alive, pids)))

    def processes(self):
        """Every live process that came of this checkout."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                ours = (
                    process.environ().get("TEST_CHECKOUT") == self.env["TEST_CHECKOUT"]
                    or str(self.runtime.path) in process.cmdline()
                    or Path(process.cwd()).is_relative_to(self.root)
                    or Path(process.cwd()).is_relative_to(self.runtime.path)
                )
                if ours and process.pid != os.getpid() and is_alive(process.pid):
                    found.append(process)
        return found

    def close(self):
        """Take the stack down. Returns complaints about whatever that left."""
        for process in self._spawned:
            process.kill()
            process.wait()
        complaints = []
        if self.runtime.is_live():
            self.root.mkdir(exist_ok=True)
            if (done := self.run("down", "--kill", code=None)).returncode:
                complaints.append(f"down failed: {done.stderr}")
        for process in self.processes():
            with suppress(psutil.Error):
                complaints.append(f"left behind: {process.cmdline()}")
                process.kill()
        logs = (path.read_text() for path in self.runtime.path.glob("*.log"))
        return complaints + [text for text in logs if "Traceback" in text]
