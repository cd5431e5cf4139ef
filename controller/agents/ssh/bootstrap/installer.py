"""Answering the controller's requests, until it hangs up.

A start that it has not confirmed by then is undone, so Ctrl-C or a lost link leaves what was there.
"""

import fcntl
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from packaging.markers import default_environment
from packaging.tags import sys_tags

from . import systemd
from .instance import Instance, free_port, installed
from .protocol import MARK, Failure
from .release_store import ReleaseStore, names_in

# A link that is cut sends no end of file, and we hold the lock.
_SILENT_MINUTES = 10


class Installer:
    def __init__(self) -> None:
        home = Path.home() / ".local/share/runeya"
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.home = home.resolve()  # as processes' command lines have it
        self._lock = (self.home / "install.lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure(
                "Another installation is under way on the host.",
                f"Wait for it. One whose link was cut ends within {_SILENT_MINUTES} minutes.",
            ) from None
        self._release_store = ReleaseStore(self.home)
        self._agents = self.home / "agents"
        self._agents.mkdir(exist_ok=True)
        self._way_back: Callable[[], None] | None = None

    def survey(self) -> dict[str, Any]:
        agents = installed(self._agents)
        return {
            "python": os.path.realpath(sys.executable),
            "markers": default_environment(),
            "tags": [str(tag) for tag in sys_tags()],
            "libraries": names_in(self._release_store.libraries),
            "releases": names_in(self._release_store.releases),
            "agents": {each.port: each.release.name for each in agents if each.release},
            "units": [each.port for each in agents if each.unit.path.exists()],
            "has_systemd": systemd.is_available(),
        }

    def add_library(self, name: str, content: IO[bytes]) -> None:
        self._release_store.add_library(name, content)

    def fetch_library(self, name: str, requirement: str) -> None:
        self._release_store.fetch_library(name, requirement)

    def add_release(self, name: str, libraries: list[str], content: IO[bytes]) -> None:
        self._release_store.add_release(name, content, libraries)

    def check_release(self, name: str, modules: list[str]) -> None:
        self._release_store.check_release(name, modules)

    def remember_python(self) -> None:
        """The command that starts us tries this one first."""
        (self.home / "python").write_text(f"{sys.executable}\n")

    def free_port(self, first: int) -> int:
        return free_port(self._agents, first)

    def linger(self) -> str | None:
        return systemd.linger()

    def start(self, port: int, release: str, as_unit: bool, passphrase: str | None) -> None:
        instance = Instance(self._agents, port)
        self._way_back = instance.way_back()
        instance.start(self._release_store.releases / release, as_unit, passphrase)

    def confirm(self) -> None:
        self._way_back = None
        self._release_store.prune(
            each.release.name for each in installed(self._agents) if each.release
        )

    def undo(self) -> None:
        way_back, self._way_back = self._way_back, None
        if way_back:
            way_back()


def main() -> None:
    try:
        installer = Installer()
    except (Failure, OSError) as error:
        return _answer(_describe(error))
    signal.signal(signal.SIGALRM, _give_up)
    try:
        _answer({"result": None})
        while (line := _hear(sys.stdin.buffer.readline, 2**24)).endswith(b"\n"):
            try:
                _answer({"result": _carry_out(installer, json.loads(line))})
            except (Failure, OSError) as error:
                _answer(_describe(error))
    finally:
        installer.undo()


def _carry_out(installer: Installer, request: dict[str, Any]) -> object:
    action, left = getattr(installer, request["action"]), request["size"]
    if not left:
        return action(**request["arguments"])
    try:
        with TemporaryFile(dir=installer.home) as content:  # /tmp may be small
            while left and (piece := _hear(sys.stdin.buffer.read, min(left, 2**18))):
                left -= len(piece)
                content.write(piece)
            if left:
                raise Failure("The transfer was cut short.", "Run this again.")
            return action(**request["arguments"], content=content)
    finally:
        _hear(sys.stdin.buffer.read, left)  # what a full disk left unread is no request


def _hear(read: Callable[[int], bytes], size: int) -> bytes:
    signal.alarm(_SILENT_MINUTES * 60)
    try:
        return read(size)
    finally:
        signal.alarm(0)


def _give_up(*_: object) -> None:
    with suppress(OSError), open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)  # the interrupted read is tried again, and finds the end
        os.write(2, f"It heard nothing for {_SILENT_MINUTES} minutes.\n".encode())


def _describe(error: Failure | OSError) -> dict[str, str | None]:
    if isinstance(error, Failure):
        return {"error": error.message, "fix": error.fix}
    place = f"{error.filename}: " if error.filename else ""
    return {
        "error": f"On the host, {place}{error.strerror or error}.",
        "fix": "It needs about 150 MB that it may write to, in ~/.local/share/runeya.",
    }


def _answer(answer: dict[str, Any]) -> None:
    with suppress(OSError), open(1, "wb", closefd=False) as stdout:  # the link may be gone
        stdout.write(MARK + json.dumps(answer).encode() + b"\n")
