"""Sleeping until a log grows: through inotify on Linux, and by looking again elsewhere."""

import os
import select
import struct
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_IN_MODIFY, _IN_DELETE_SELF, _IN_IGNORED = 0x2, 0x400, 0x8000
_CHANGES = _IN_MODIFY | _IN_DELETE_SELF
_EVENT = struct.Struct("iIII")
_BEFORE_THE_INDEX = (b".log", b".notes", b".errors")  # a chunk exists only once its entry follows
_POLL_SECONDS = 0.04
_RECHECK_SECONDS = 2.0


class Wakeups:
    def __init__(self) -> None:
        self._watched: dict[int, Path] = {}
        self._polled: set[Path] = set()  # not there yet, or inotify has no room
        self._recheck_at = time.monotonic() + _RECHECK_SECONDS
        self._descriptor = -1
        if sys.platform == "linux":
            import ctypes

            self._libc = ctypes.CDLL(None)
            self._descriptor = self._libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        if self._descriptor >= 0:
            self._poller = select.poll()
            self._poller.register(self._descriptor, select.POLLIN)

    def add(self, folders: Iterable[Path]) -> None:
        self._polled.update(folders)

    def wait(self, timeout: float) -> set[Path]:
        """The folders that may have grown. It errs on the side of too many."""
        if time.monotonic() > self._recheck_at:
            self._drop_moved()
        timeout = min(timeout, _RECHECK_SECONDS)
        if fresh := {folder for folder in tuple(self._polled) if self._watch(folder)}:
            return fresh
        if self._polled:
            timeout = min(timeout, _POLL_SECONDS * (1 + len(self._polled) / 50))
        if self._descriptor < 0:
            time.sleep(timeout)
            return set(self._polled)
        self._poller.poll(timeout * 1000)
        return self._changed() | set(filter(os.path.isdir, self._polled))

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def _watch(self, folder: Path) -> bool:
        if self._descriptor < 0:
            return False
        if (handle := self._libc.inotify_add_watch(self._descriptor, bytes(folder), _CHANGES)) < 0:
            return False
        self._watched[handle] = folder
        self._polled.discard(folder)
        return True

    def _drop_moved(self) -> None:
        """A watch stays with a folder that is moved away, as to the trash, and misses the new."""
        self._recheck_at = time.monotonic() + _RECHECK_SECONDS
        for handle, folder in tuple(self._watched.items()):
            if self._libc.inotify_add_watch(self._descriptor, bytes(folder), _CHANGES) != handle:
                self._libc.inotify_rm_watch(self._descriptor, handle)
                self._polled.add(self._watched.pop(handle))

    def _changed(self) -> set[Path]:
        changed: set[Path] = set()
        with suppress(BlockingIOError):
            data, position = os.read(self._descriptor, 2**16), 0
            while position < len(data):
                handle, mask, _, length = _EVENT.unpack_from(data, position)
                position += _EVENT.size + length
                name = data[position - length : position].rstrip(b"\0")
                if handle < 0:  # the queue overflowed
                    changed.update(self._watched.values())
                elif mask & _IN_IGNORED and handle in self._watched:
                    self._polled.add(self._watched.pop(handle))
                elif handle in self._watched and not name.endswith(_BEFORE_THE_INDEX):
                    changed.add(self._watched[handle])
        return changed
