"""One installed agent, which is known by its port."""

import json
import shutil
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from shlex import quote

from .programs import run
from .protocol import Failure
from .systemd import Unit

_START_SECONDS = 90

# The link is resolved, so that a process keeps its release when the link moves on.
_LAUNCHER = """\
#!/bin/sh
# Runs `runeya agent COMMAND` for this agent: serve, stop or policy.
here={folder}
release=$(cd -P "$here/release" && pwd) || exit
command=${{1:?give a command: serve, stop or policy}}
shift
[ "$command" = serve ] && set -- --listen 127.0.0.1:{port} --tls "$@"
exec "$release/bin/python" -P "$release/bin/runeya" agent "$command" --state-dir "$here/state" "$@"
"""


class Instance:
    def __init__(self, agents: Path, port: int) -> None:
        self.port = port
        self.folder = agents / str(port)
        self.unit = Unit(port)
        self._state = self.folder / "state"
        self._link = self.folder / "release"
        self._launcher = self.folder / "agent"

    @property
    def release(self) -> Path | None:
        return self._link.readlink() if self._link.is_symlink() else None

    def start(self, release: Path, systemd: bool, passphrase: str | None = None) -> None:
        """Whatever agent runs hands its services over."""
        is_new = self.release is None
        self._point_at(release)
        if not systemd:
            self.unit.remove()
        if passphrase or not systemd:
            flags = ["--passphrase-stdin"] if passphrase else []
            outcome = run([self._launcher, "serve", "--detach", *flags], passphrase or "")
            if not outcome.ok:
                raise self._failure(outcome.last_words)
        if systemd:
            if is_new:  # that start only stored the key, and its keeper belongs to this login
                run([self._launcher, "stop"])
            self.unit.start([str(self._launcher), "serve", "--keep-services"])
            self._await_unit()

    def way_back(self) -> Callable[[], None]:
        """What restores this agent as it is now, or removes it if there is none yet."""
        release, systemd = self.release, self.unit.path.exists()
        if release is None:
            return self._remove
        keys = {path: path.read_bytes() for path in self._state.glob("*") if path.is_file()}

        def restore() -> None:
            for path, content in keys.items():
                path.write_bytes(content)
            self.start(release, systemd)

        return restore

    def _remove(self) -> None:
        self.unit.remove()
        run([self._launcher, "stop"])
        shutil.rmtree(self.folder, ignore_errors=True)

    def _point_at(self, release: Path) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        draft = self.folder / ".draft"
        draft.unlink(missing_ok=True)
        draft.write_text(_LAUNCHER.format(folder=quote(str(self.folder)), port=self.port))
        draft.chmod(0o700)
        draft.replace(self._launcher)
        draft.symlink_to(release)
        draft.replace(self._link)

    def _await_unit(self) -> None:
        """systemd calls it started at once. It listens when it has put its URL in its lock."""
        pid, deadline = self.unit.main_pid(), time.monotonic() + _START_SECONDS
        while pid and self.unit.main_pid() == pid and time.monotonic() < deadline:
            with suppress(OSError, ValueError, LookupError):
                said = json.loads((self._state / "run/serve.lock").read_bytes())
                if said["pid"] == pid and said["url"]:
                    return
            time.sleep(0.2)
        raise self._failure(self.unit.journal().last_words)

    def _failure(self, last_words: str) -> Failure:
        if "the port is taken" in last_words:
            return Failure(
                f"Another program on the host listens on port {self.port}.",
                "Stop it, or choose another with --port.",
            )
        return Failure(f"The agent did not start on the host:{last_words}")


def installed(agents: Path) -> list[Instance]:
    found = (Instance(agents, int(p.name)) for p in agents.iterdir() if p.name.isdecimal())
    return [instance for instance in found if instance.release]


def free_port(agents: Path, first: int) -> int:
    """A stopped agent keeps its port."""
    for port in range(first, 65536):
        if not Instance(agents, port).release:
            with suppress(OSError), socket.create_server(("127.0.0.1", port)):
                return port
    raise Failure(f"No port from {first} upwards is free on the host.", "Name one with --port.")
