"""Staying out of the way while a checkout is deleted, and following one that is moved."""

import fcntl
import os
import sys
import time
import weakref
from contextlib import suppress
from pathlib import Path

from .paths import FOLDER_NAME

PAUSE_S = 0.75
_paused_until = -PAUSE_S * 3
_handles: "weakref.WeakValueDictionary[Path, FolderHandle]" = weakref.WeakValueDictionary()
os.register_at_fork(after_in_child=_handles.clear)  # a forked daemon closes their descriptors


class BeingRemoved(OSError):
    """A file has just vanished, and is not to be made again yet."""


def is_being_removed(*paths: Path) -> bool:
    """Tell whether to hold back from making again a file of ours that has just vanished.

    Whoever deleted it may be deleting the whole checkout, and would fail on a folder that is not
    empty. One pause serves for all the files that a removal takes.
    """
    global _paused_until
    if not (missing := [path for path in paths if not os.path.lexists(path)]):
        return False
    if (now := time.monotonic()) > _paused_until + 2 * PAUSE_S and any(map(_just_went, missing)):
        _paused_until = now + PAUSE_S
    return now < _paused_until


def _just_went(missing: Path) -> bool:
    for parent in missing.parents[:3]:
        with suppress(OSError):
            return 0 <= time.time() - parent.stat().st_mtime < PAUSE_S
    return False


async def wait_out_removal(*paths: Path) -> None:
    """Wait until `paths` may be made again."""
    import asyncio  # commands load this module too

    if is_being_removed(*paths):
        await asyncio.sleep(PAUSE_S)


class FolderHandle:
    """An open folder, which the system can name wherever it is moved."""

    def __init__(self, path: Path) -> None:
        # git may delete a stack's folder and make it again, and then its checkout is followed.
        self._parent = FolderHandle.of(path.parent) if path.name == FOLDER_NAME else None
        self._descriptor = -1
        if path.exists() or not self._parent:
            self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            weakref.finalize(self, os.close, self._descriptor)

    @staticmethod
    def of(path: Path) -> "FolderHandle | None":
        """Open a folder, or share the handle that was opened there, even if it has moved since."""
        with suppress(OSError):
            if not (handle := _handles.get(path)) or (path.exists() and not handle._is_at(path)):
                handle = _handles[path] = FolderHandle(path)
            return handle
        return None

    def follow(self, path: Path) -> Path:
        """Find the folder that was at `path`. If it was deleted, that is still its place."""
        with suppress(OSError):
            if self._is_at(path):
                return path
            if self._is_at(present := self._name()):
                return present
        with suppress(OSError):
            if self._parent and not path.exists():
                return self._parent.follow(path.parent) / path.name
        return path

    def _name(self) -> Path:
        if sys.platform == "darwin":
            name = fcntl.fcntl(self._descriptor, fcntl.F_GETPATH, bytes(1024))
            return Path(os.fsdecode(name.rstrip(b"\0")))
        return Path(os.readlink(f"/proc/self/fd/{self._descriptor}"))

    def _is_at(self, path: Path) -> bool:
        try:
            return self._descriptor >= 0 and os.path.samestat(
                path.stat(), os.fstat(self._descriptor)
            )
        except (FileNotFoundError, NotADirectoryError):
            return False
