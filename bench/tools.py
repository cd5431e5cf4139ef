"""How to drive each tool, confined to one scratch folder."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeVar

from .processes import end_descendants, wait

Services = dict[str, str]  # by name, a shell command that runs in the scratch folder
Result = dict[str, float]  # infinity: it did not happen in time


class Tool(ABC):
    def __init__(self, home: Path) -> None:
        self.home = home
        self.console = home / "console"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}

    @abstractmethod
    def configure(self, services: Services) -> None: ...

    @abstractmethod
    def start_command(self) -> list[str]: ...

    @abstractmethod
    def stop_command(self) -> list[str]: ...

    @abstractmethod
    def status_command(self) -> list[str]: ...

    @abstractmethod
    def follow_command(self, service: str) -> list[str]: ...

    def prepare(self, services: Services) -> None:
        """Each service leaves a marker when it starts."""
        (self.home / "up").mkdir()
        self._count = len(services)
        self.configure({name: f": > up/{name}; {command}" for name, command in services.items()})

    def start(self) -> float:
        """From no daemon until every service runs, in seconds."""
        began = time.monotonic()
        self.spawn(self.start_command())
        if not wait(lambda: len(os.listdir(self.home / "up")) == self._count):
            raise TimeoutError(f"The services did not start: {self.console.read_text()[-500:]}")
        return time.monotonic() - began

    def log_files(self) -> list[Path]:
        """What holds the output of a lone service, oldest first."""
        return sorted(self.home.glob("*.log"))

    def spawn(
        self, argv: list[str], output: IO[bytes] | int | None = None
    ) -> subprocess.Popen[bytes]:
        with self.console.open("ab") as console:
            return subprocess.Popen(
                argv,
                cwd=self.home,
                env=self.env,
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=output or console,
                stderr=console,
            )

    def run(self, *argv: str, stdin: str = "") -> str:
        done = subprocess.run(
            argv, cwd=self.home, env=self.env, input=stdin, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{shlex.join(argv)} failed: {done.stdout}{done.stderr}")
        return done.stdout


class Runeya(Tool):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.env["RUNEYA_RUNTIME_DIR"] = str(home / "run")

    def configure(self, services: Services) -> None:
        rows = [{"name": name, "command": line, "shell": True} for name, line in services.items()]
        (self.home / ".runeya").mkdir()
        (self.home / ".runeya" / "services.json").write_text(json.dumps(rows))

    def start_command(self) -> list[str]:
        return ["runeya", "up", "-d"]

    def stop_command(self) -> list[str]:
        return ["runeya", "down"]

    def status_command(self) -> list[str]:
        return ["runeya", "status"]

    def follow_command(self, service: str) -> list[str]:
        return ["runeya", "logs", service, "-f", "-n", "0"]

    def log_files(self) -> list[Path]:
        return sorted(self.home.glob(".runeya/logs/*/*.log"))


class Pm2(Tool):
    def configure(self, services: Services) -> None:
        self.env |= {
            "PM2_HOME": str(self.home / "pm2"),
            "PM2_DISABLE_VERSION_CHECK": "1",  # the daemon's daily check
            "PM2_DISCRETE_MODE": "true",  # the command's first-run check, a separate one
            "PM2_NO_INTERACTION": "true",  # the monitoring agent
        }
        apps = [
            {"name": name, "script": "/bin/sh", "args": ["-c", command], "interpreter": "none"}
            | {"time": True, "merge_logs": True, "out_file": str(self.home / f"{name}.log")}
            for name, command in services.items()
        ]
        (self.home / "apps.json").write_text(json.dumps({"apps": apps}))

    def start_command(self) -> list[str]:
        return ["pm2", "start", "apps.json"]

    def stop_command(self) -> list[str]:
        return ["pm2", "kill"]

    def status_command(self) -> list[str]:
        return ["pm2", "list"]

    def follow_command(self, service: str) -> list[str]:
        return ["pm2", "logs", service, "--raw", "--lines", "0"]


class Supervisor(Tool):
    """It can't timestamp lines, so it does less than the others."""

    _CONTROL = ("supervisorctl", "-c", "s.conf")

    def configure(self, services: Services) -> None:
        home = self.home
        config = (
            f"[supervisord]\nnodaemon=true\nsilent=true\nlogfile={home}/daemon\n"
            f"[unix_http_server]\nfile={home}/sock\n"
            f"[supervisorctl]\nserverurl=unix://{home}/sock\n"
            "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory="
            "supervisor.rpcinterface:make_main_rpcinterface\n"
        )
        for name, command in services.items():
            config += (
                f"[program:{name}]\ncommand=sh -c {shlex.quote(command).replace('%', '%%')}\n"
                f"stdout_logfile={home}/{name}.log\nstdout_logfile_maxbytes=0\n"
                f"stderr_logfile={home}/{name}.err\n"
            )
        (home / "s.conf").write_text(config)

    def start_command(self) -> list[str]:
        return ["supervisord", "-c", "s.conf"]

    def stop_command(self) -> list[str]:
        return [*self._CONTROL, "shutdown"]

    def status_command(self) -> list[str]:
        return [*self._CONTROL, "status"]

    def follow_command(self, service: str) -> list[str]:
        return [*self._CONTROL, "tail", "-f", service]


class Tilt(Tool):
    """It keeps only recent lines, in memory, so what `tilt up` prints stands for its log."""

    def configure(self, services: Services) -> None:
        self.env |= {"TILT_DISABLE_ANALYTICS": "1", "DO_NOT_TRACK": "1"}
        lines = ["analytics_settings(enable=False)", "version_settings(check_updates=False)"]
        lines.append(f"update_settings(max_parallel_updates={len(services)})")
        for name, command in services.items():
            (self.home / f"{name}.sh").write_text(command)  # or Tilt would print it among the logs
            lines.append(
                f"local_resource('{name}', serve_cmd='. ./{name}.sh', allow_parallel=True)"
            )
        (self.home / "Tiltfile").write_text("\n".join(lines))

    def start_command(self) -> list[str]:
        return ["tilt", "up", "--stream"]

    def stop_command(self) -> list[str]:
        return ["tilt", "down"]

    def status_command(self) -> list[str]:
        return ["tilt", "get", "uiresources"]

    def follow_command(self, service: str) -> list[str]:
        return ["tilt", "logs", "-f", service]

    def log_files(self) -> list[Path]:
        return [self.console]


TOOLS: dict[str, type[Tool]] = {
    "runeya": Runeya,
    "pm2": Pm2,
    "supervisor": Supervisor,
    "tilt": Tilt,
}
T = TypeVar("T", bound=Tool)


@contextmanager
def scratch(kind: type[T]) -> Iterator[T]:
    with tempfile.TemporaryDirectory(prefix="runeya-bench-") as home:
        try:
            yield kind(Path(home))
        finally:
            end_descendants()
