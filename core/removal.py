"""Staying out of the way while a checkout is deleted, and following one that is moved."""

import fcntl
import os
import sys
import time
import weakref
from contextlib import suppress
from pathlib import Path

_SETTLE_S = 0.75
_waited_until = -_SETTLE_S * 3
_handles: "weakref.WeakValueDictionary[Path, FolderHandle]" = weakref.WeakValueDictionary()


def wait_out_removal(missing: Path) -> None:
    """Pause before making again a file of ours that has just vanished.

    Whoever deleted it may be deleting the whole checkout, and would fail on a folder that is not
    empty. One pause serves for all the files that a removal takes.
    """
    global _waited_until
    if os.path.lexists(missing) or 0 < time.monotonic() - _waited_until < 2 * _SETTLE_S:
        return
    for parent in missing.parents[:3]:
        with suppress(OSError):
            if 0 <= time.time() - parent.stat().st_mtime < _SETTLE_S:
                time.sleep(_SETTLE_S)
                _waited_until = time.monotonic()
            return


class FolderHandle:
    """An open folder, which the system can name wherever it is moved."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        weakref.finalize(self, os.close, self._descriptor)

    @staticmethod
    def of(path: Path) -> "FolderHandle | None":
        """Open a folder, or share the handle that is open on it."""
        with suppress(OSError):
            if not ((handle := _handles.get(path)) and handle._is_at(path)):
                handle = _handles[path] = FolderHandle(path)
            return handle
        return None

    def follow(self, path: Path) -> Path:
        """Find the folder that was at `path`. If it was deleted, that is still its place."""
        with suppress(OSError):
            if not self._is_at(path) and self._is_at(present := self._name()):
                return present
        return path

    def _name(self) -> Path:
        if sys.platform == "darwin":
            name = fcntl.fcntl(self._descriptor, fcntl.F_GETPATH, bytes(1024))
            return Path(os.fsdecode(name.rstrip(b"\0")))
        return Path(os.readlink(f"/proc/self/fd/{self._descriptor}"))

    def _is_at(self, path: Path) -> bool:
        return path.exists() and os.path.samestat(path.stat(), os.fstat(self._descriptor))
