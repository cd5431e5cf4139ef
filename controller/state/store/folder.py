"""The bytes of the state files: locking them, and changing several as one."""

import fcntl
import os
import stat
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ....core.errors import Conflict, InvalidState
from ....core.files import write_atomically
from ....core.paths import DataDir, private_folder
from ..checkouts.git import exclude_private_files
from .layout import COMMITTED_FILES, GITIGNORE, PRIVATE_FILES, size_limit
from .locking import acquire
from .private_backup import restore
from .text_files import read_bytes
from .transaction import Change, Transaction, discard


class StateFolder:
    """Names are relative to the data folder. Whoever writes holds the lock."""

    def __init__(self, data: DataDir) -> None:
        self.path = data.path
        self._data = data
        self.may_create = True  # a daemon never brings a deleted folder back
        self._run = data.run
        self._transaction = Transaction(data)
        self.journal = self._transaction.journal
        self._held = threading.local()

    @contextmanager
    def locked(self, *, writing: bool) -> Iterator[None]:
        """Lock the folder itself, so that reading needs no file and no right to write."""
        if self.path.exists() and not self.path.is_dir():
            raise InvalidState(f"{self.path} is not a folder.", "Move it out of the way.")
        if writing and self.may_create:
            self.path.mkdir(parents=True, exist_ok=True)
        elif writing and not self.path.exists():
            raise InvalidState(f"{self.path} is gone.", "Restore it, or run: runeya down")
        if getattr(self._held, "lock", False) or not self.path.exists():
            yield
            return
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            acquire(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH, self.path)
            self._held.lock, self._held.seen = True, {}
            self._held.unrestored = restore(self._data)
            yield
        finally:
            self._held.lock, self._held.seen = False, {}
            os.close(descriptor)

    def current(self, name: str) -> Path | None:
        """Where to read `name`, seeing through a change that a crash left unfinished."""
        path = self._transaction.current(name)
        return path if path and os.path.lexists(path) else None

    def read(self, name: str) -> bytes | None:
        path = self._transaction.current(name)
        content = path and read_bytes(path, name, size_limit(name))
        if name in (*COMMITTED_FILES, *PRIVATE_FILES) and getattr(self._held, "lock", False):
            content = self._held.unrestored.get(name) if content is None else content
            self._held.seen.setdefault(name, content)
        return content

    def modified(self, name: str) -> float:
        try:
            return (self.path / name).stat().st_mtime
        except OSError:
            return 0

    def write(self, changes: Mapping[str, Change]) -> None:
        """All or nothing. Bytes go through a link; a `Path`, from `staging`, replaces the link."""
        self.finish_interrupted_write()
        if not changes:
            return
        is_new = any(name in COMMITTED_FILES and not self.current(name) for name in changes)
        self.keep_private_files_out_of_git(new_stack=is_new)
        (name, change), *others = changes.items()
        check = partial(self._refuse_overwriting, changes)
        if others or not isinstance(change, bytes):
            self._transaction.commit(changes, self._mode_of, check)
        else:
            path = (self.path / name).resolve()
            private_folder(path.parent)
            write_atomically(path, change, mode=self._mode_of(name), check=check)
        for name in changes:
            getattr(self._held, "seen", {}).pop(name, None)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A scratch folder on the same disk, in which to build what `write` then moves."""
        scratch = private_folder(private_folder(self._run) / f".{os.urandom(4).hex()}.tmp")
        try:
            yield scratch
        finally:
            discard(scratch)

    def finish_interrupted_write(self) -> None:
        self._transaction.finish()

    def keep_private_files_out_of_git(self, *, new_stack: bool = False) -> None:
        """Exclude them in the repository, and give a new stack its `.gitignore`.

        One that is missing later may be tracked on another branch, so it is not made again.
        """
        needed = not exclude_private_files(self.path) or new_stack
        if needed and not os.path.lexists(path := self.path / ".gitignore"):
            write_atomically(path, GITIGNORE.encode(), mode=0o666)

    def _refuse_overwriting(self, names: Iterable[str]) -> None:
        """Refuse to write over a save that came after we read the file: editors take no lock."""
        seen = getattr(self._held, "seen", {})
        for name in seen.keys() & names:
            if read_bytes(self.path / name, name, size_limit(name)) != seen[name]:
                raise Conflict(
                    f"{name} was saved by another program meanwhile, so nothing was changed.",
                    "That save is kept. Try again.",
                )

    def _mode_of(self, name: str) -> int:
        if name not in COMMITTED_FILES:
            return 0o600
        path = self.path / name
        return stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o666
