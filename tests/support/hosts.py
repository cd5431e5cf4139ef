"""Agents on other machines: a real `agent serve`, and two network namespaces to put it in.

Import the fixtures that a test file needs, with those that they build on:

    from support.hosts import hosts, new_agent, remote_agent  # noqa: F401
"""

import os
import signal
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from chaos.site import CUT_RULES
from runeya.agent.server.home import AgentHome

from .checkout import RUNEYA, Checkout
from .programs import free_port, is_alive, require
from .waiting import until

PASSPHRASE = "correct-horse-battery-staple"


class Host:
    """One network namespace. Files and pids are shared with the test."""

    def __init__(self, ip, name, address):
        self.name, self.address, self.device = name, address, "wire"
        self.prefix = [ip, "netns", "exec", name]

    def run(self, *argv, check=True, **options):
        options = {"capture_output": True, "text": True, "timeout": 120, **options}
        done = subprocess.run([*self.prefix, *map(str, argv)], **options)
        assert not (check and done.returncode), f"{argv}: {done.stdout}{done.stderr}"
        return done

    def spawn(self, *argv, **options):
        return subprocess.Popen([*self.prefix, *map(str, argv)], **options)

    def checkout(self, root):
        """Prefer `Hosts.checkout`, which also takes it down."""
        return HostedCheckout(root, self)

    def call(self, function, *args, **options):
        """Run a Python function here. Sockets that it opens stay in this namespace."""
        import ctypes
        from concurrent.futures import ThreadPoolExecutor

        def inside():
            with Path("/run/netns", self.name).open() as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
                    raise OSError(ctypes.get_errno(), "setns")
            return function(*args, **options)

        with ThreadPoolExecutor(1) as thread:  # a namespace is entered by one thread alone
            return thread.submit(inside).result()


class HostedCheckout(Checkout):
    """A checkout whose commands, daemons and API requests are all on one host."""

    def __init__(self, root, host):
        super().__init__(root)
        self.host = host

    def run(self, *args, **options):
        return self.host.call(super().run, *args, **options)

    def spawn(self, *args, **options):
        return self.host.call(super().spawn, *args, **options)

    def request(self, *args, **options):
        return self.host.call(super().request, *args, **options)


class Hosts:
    """`here` and `there`, joined by a veth pair and by nothing else."""

    def __init__(self, folder):
        if os.geteuid():
            pytest.skip("needs root, to make network namespaces")
        self._ip = require("ip", "/usr/sbin", "/sbin")
        self._nft = require("nft", "/usr/sbin", "/sbin")
        self._folder, self._checkouts, self._made = folder, [], []
        stem = f"runeya-{uuid.uuid4().hex[:10]}"
        self.here = Host(self._ip, f"{stem}-here", "10.77.0.1")
        self.there = Host(self._ip, f"{stem}-there", "10.77.0.2")

    def open(self):
        for host in (self.here, self.there):
            made = subprocess.run([self._ip, "netns", "add", host.name], capture_output=True)
            if made.returncode:
                pytest.skip(f"needs network namespaces: {made.stderr.decode().strip()}")
            self._made.append(host)
        pair = ("wire", "type", "veth", "peer", "name", "wire", "netns", self.there.name)
        self.here.run(self._ip, "link", "add", *pair)
        for host in self._made:
            steps = f"addr add {host.address}/24 dev wire\nlink set wire up\nlink set lo up\n"
            host.run(self._ip, "-batch", "-", input=steps)

    def checkout(self, name="here", host=None):
        self._checkouts.append((host or self.here).checkout(self._folder / name))
        return self._checkouts[-1]

    def cut(self):
        """Packets vanish both ways, with no error to either side."""
        for host in self._made:
            host.run(self._nft, "-f", "-", input=CUT_RULES)

    def fix(self):
        for host in self._made:
            host.run(self._nft, "flush", "ruleset")

    def close(self):
        """Returns complaints about what the checkouts left. It ends whatever else is inside."""
        try:
            if self._checkouts:
                self.fix()
            return [complaint for checkout in self._checkouts for complaint in checkout.close()]
        finally:
            for host in self._made:
                inside = subprocess.run([self._ip, "netns", "pids", host.name], capture_output=True)
                for pid in set(map(int, inside.stdout.split())) - {os.getpid()}:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                subprocess.run([self._ip, "netns", "delete", host.name], check=True)


class RemoteAgent:
    """A real `runeya agent serve --tls`, on loopback or on a `Host`."""

    def __init__(self, state_dir, host=None):
        self.home = AgentHome(state_dir)
        self.state_dir, self.host = self.home.path, host
        self.passphrase = PASSPHRASE
        self.listen = f"{host.address if host else '127.0.0.1'}:{free_port()}"
        self.url = f"https://{self.listen}"
        self.env = {**os.environ, "TEST_AGENT": uuid.uuid4().hex}
        self.paired = []

    def run(self, *args, code=0, stdin="", env=None):
        """`runeya agent …` on its machine, with its state dir."""
        done = subprocess.run(
            self.command(*args),
            env={**self.env, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, f"{args}: {done.stdout}{done.stderr}"
        return done

    def command(self, *args):
        prefix = self.host.prefix if self.host else []
        return [*prefix, RUNEYA, "agent", *map(str, args), "--state-dir", str(self.state_dir)]

    def start(self):
        """Also the upgrade, and the start after a reboot."""
        env = {} if self.home.stored_key() else {"RUNEYA_AGENT_PASSPHRASE": self.passphrase}
        self.run("serve", "--listen", self.listen, "--tls", "--detach", env=env)
        return self

    def stop(self):
        self.run("stop")

    def pair(self, checkout, name="far", workdir=None):
        checkout.data.mkdir(exist_ok=True)
        options = ("--workdir", workdir) if workdir else ()
        checkout.run("agent", "add", name, self.url, *options, stdin=self.passphrase)
        self.paired.append(checkout)
        return self

    def root_of(self, checkout):
        """The agent's own folder for that checkout's stack, used where there is no workdir."""
        from runeya.controller.state.store.state_store import StateStore
        from runeya.core.paths import DataDir

        return self.home.stacks / StateStore(DataDir(checkout.data)).stack_id() / "root"

    def crash(self):
        """Kill the agent alone. Its launcher starts another."""
        os.kill(pid := self.home.runtime.agent.holder().pid, signal.SIGKILL)
        until(lambda: not is_alive(pid))

    def power_off(self):
        """Everything dies at once, services too."""
        while found := self.processes():
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for process in found:
                    with suppress(psutil.Error):
                        process.send_signal(number)
            until(lambda: not any(is_alive(process.pid) for process in found))

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                marked = process.environ().get("TEST_AGENT") == self.env["TEST_AGENT"]
                ours = marked or str(self.home.runtime.path) in process.cmdline()
                if ours and is_alive(process.pid):
                    found.append(process)
        return found

    def close(self):
        """Take its checkouts down, then itself. Returns complaints about whatever that left."""
        from runeya.controller.state.applied import applied_path
        from runeya.core.paths import DataDir

        for checkout in self.paired:
            if checkout.runtime.is_live():
                checkout.run("down", "--kill", code=None)
            applied_path(DataDir(checkout.data)).unlink(missing_ok=True)
        if self.home.launcher.holder() or self.home.runtime.has_remains():
            self.run("stop", code=None)
        with suppress(AssertionError):
            until(lambda: not self.processes(), timeout=10)
        complaints = []
        for process in self.processes():
            with suppress(psutil.Error):
                complaints.append(f"left behind: {process.cmdline()}")
                process.kill()
        logs = (path.read_text() for path in self.home.runtime.path.glob("*.log"))
        return complaints + [text for text in logs if "Traceback" in text]


@pytest.fixture
def hosts(tmp_path):
    made = Hosts(tmp_path)
    try:
        made.open()
        yield made
    finally:
        complaints = made.close()
    assert not complaints, "\n".join(complaints)


@pytest.fixture
def new_agent(request, tmp_path, new_checkout):
    """Makes agents that are not started yet. Stopping them must leave no process or traceback."""
    network = request.getfixturevalue("hosts") if "hosts" in request.fixturenames else None
    made = []

    def make(host=None):
        made.append(RemoteAgent(tmp_path / f"agent-{len(made)}", host))
        return made[-1]

    yield make
    if network:
        network.fix()
    complaints = [complaint for agent in made for complaint in agent.close()]
    assert not complaints, "\n".join(complaints)


@pytest.fixture
def remote_agent(new_agent, checkout):
    """On loopback, and paired with `checkout` under the name "far"."""
    return new_agent().start().pair(checkout)
