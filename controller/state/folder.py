"""The bytes of the state files: locking them, and changing several as one."""

import fcntl
import hashlib
import json
import os
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.errors import Conflict, InvalidState
from ...core.files import sync_folder, write_atomically
from ...core.paths import DataDir, private_folder
from .layout import COMMITTED_FILES, GITIGNORE, PRIVATE_FILES, size_limit
from .text_files import read_bytes

_PATIENCE_S = 60


class StateFolder:
    """A change to several files is first written whole to a journal, which is its commit point.

    Readers see through the journal that a crash left behind, and the next writer finishes it.
    """

    def __init__(self, data: DataDir) -> None:
        self.path = data.path
        self.journal = data.run / "unfinished-edit.json"
        self._held = threading.local()

    @contextmanager
    def locked(self, *, writing: bool) -> Iterator[None]:
        """Lock the folder itself, so that reading needs no file and no right to write."""
        if self.path.exists() and not self.path.is_dir():
            raise InvalidState(f"{self.path} is not a folder.", "Move it out of the way.")
        if writing:
            self.path.mkdir(parents=True, exist_ok=True)
        if getattr(self._held, "lock", False) or not self.path.exists():
            yield
            return
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            self._acquire(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH)
            self._held.lock = True
            yield
        finally:
            self._held.lock = False
            os.close(descriptor)

    def read(self, name: str) -> bytes | None:
        stored = self._stored(name)
        entry = self._unfinished().get(name)
        # A file that someone edited after the crash keeps that edit.
        return entry["text"].encode() if entry and entry["replaces"] == _hash(stored) else stored

    def modified(self, name: str) -> float:
        try:
            return (self.path / name).stat().st_mtime
        except OSError:
            return 0

    def write(self, contents: Mapping[str, bytes]) -> None:
        self.finish_interrupted_write()
        if contents:
            self.keep_private_files_out_of_git()
        if len(contents) > 1:
            entries = {
                name: {"text": content.decode(), "replaces": _hash(self._stored(name))}
                for name, content in contents.items()
            }
            private_folder(self.journal.parent)
            write_atomically(self.journal, json.dumps(entries).encode())
            self.finish_interrupted_write()
        else:
            for name, content in contents.items():
                self._replace(name, content)

    def finish_interrupted_write(self) -> None:
        if not self.journal.exists():
            return
        for name, entry in self._unfinished().items():
            if entry["replaces"] == _hash(self._stored(name)):
                self._replace(name, entry["text"].encode())
        self.journal.unlink()
        sync_folder(self.journal.parent)

    def keep_private_files_out_of_git(self) -> None:
        if not os.path.lexists(path := self.path / ".gitignore"):
            write_atomically(path, GITIGNORE.encode(), mode=0o666)

    def keep_in_history(self, name: str, content: bytes) -> Path:
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        path = private_folder(self.path / "history") / f"{stamp}-{_hash(content)[:6]}-{name}"
        write_atomically(path, content)
        return path

    def _acquire(self, descriptor: int, kind: int) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            time.sleep(0.005)
        raise Conflict(
            f"Another runeya command has kept {self.path} locked for {_PATIENCE_S} s.",
            "Let it finish, or end it if it is suspended, and try again.",
        )

    def _stored(self, name: str) -> bytes | None:
        return read_bytes(self.path / name, name, size_limit(name))

    def _unfinished(self) -> dict[str, dict[str, str]]:
        try:
            entries = json.loads(self.journal.read_bytes())
            return {
                name: {key: str(entries[name][key]) for key in ("text", "replaces")}
                for name in (*COMMITTED_FILES, *PRIVATE_FILES)
                if name in entries
            }
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    def _replace(self, name: str, content: bytes) -> None:
        path = (self.path / name).resolve()  # a link stays a link
        mode = 0o600
        if name in COMMITTED_FILES:
            mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666
        write_atomically(path, content, mode=mode)


def _hash(content: bytes | None) -> str:
    return "absent" if content is None else hashlib.sha256(content).hexdigest()
