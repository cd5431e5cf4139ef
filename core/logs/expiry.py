"""Keeping a log within its size and age. Any process may do so while the agent writes to it.

A closed segment never changes, so it can simply go. The open one goes only once it has been idle,
and under a lock on the folder, which a writer takes for its first append after a pause.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..clock import DAY_S
from ..errors import RuneyaError
from ..files import try_lock
from .segment import DELETED, HEADER, SUFFIXES, Segment, list_segments, stem_of

PAUSE_S = 1.0
_IDLE_S = 10 * PAUSE_S
_LARGEST_SEGMENT = 16 * 2**20


def segment_bytes(max_bytes: int) -> int:
    return min(_LARGEST_SEGMENT, max_bytes // 16)


def trim(folder: Path, max_bytes: int, days: float, now: float, *, dry_run: bool = False) -> int:
    """Remove the oldest closed segments, leaving room for the open one. Returns their bytes."""
    closed = list_segments(folder)[-2::-1]
    room, surplus = max_bytes - segment_bytes(max_bytes), dict[int, int]()
    for first in closed:
        size, touched = _measure(folder, first)
        expired = touched < now - days * DAY_S
        room = -1 if expired else room - size
        # The segment just closed may be oversized by one chunk; it holds the latest lines.
        if room < 0 and (first != closed[0] or expired):
            surplus[first] = size
    for first in () if dry_run else reversed(surplus):
        _remove(folder, first)
    return sum(surplus.values())


def sweep(
    logs: Path, max_bytes: int, days: float, now: float, *, dry_run: bool = False
) -> dict[Path, int]:
    """Also for services that write no more. Returns the bytes that each log loses."""
    freed: dict[Path, int] = {}
    with suppress(FileNotFoundError, NotADirectoryError):
        for folder in sorted(logs.iterdir()):
            with suppress(OSError, RuneyaError):  # one unreadable log must not spare the others
                freed[folder] = trim(folder, max_bytes, days, now, dry_run=dry_run)
                freed[folder] += _retire(folder, now - max(days * DAY_S, _IDLE_S), dry_run)
    return {folder: size for folder, size in freed.items() if size}


@contextmanager
def claimed(folder: Path) -> Iterator[bool]:
    """Whether the folder's lock was free. It never waits."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        descriptor = None
    try:
        yield descriptor is not None and _lock(descriptor)
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _lock(descriptor: int) -> bool:
    try:
        return try_lock(descriptor)
    except OSError:  # a file system with no locks must still take lines
        return True


def _retire(folder: Path, oldest_kept: float, dry_run: bool) -> int:
    """An empty segment takes the open one's place, so that seq goes on and readers are told."""
    firsts = list_segments(folder)
    if not firsts or _measure(folder, firsts[-1])[1] >= oldest_kept:
        return 0
    with claimed(folder) as ours:
        size, touched = _measure(folder, firsts[-1])
        end = Segment(folder, firsts[-1]).claimed_end
        if not ours or touched >= oldest_kept or end == firsts[-1]:
            return 0
        if not dry_run:
            for suffix, content in ((".log", b""), (".idx", HEADER)):
                # Nothing is truncated: a writer that met the lock may have begun this very segment.
                descriptor = os.open(stem_of(folder, end) + suffix, os.O_WRONLY | os.O_CREAT, 0o600)
                try:
                    os.write(descriptor, content)
                finally:
                    os.close(descriptor)
            _remove(folder, firsts[-1])
    return size


def _measure(folder: Path, first: int) -> tuple[int, float]:
    size, touched = 0, 0.0
    for suffix in SUFFIXES:
        with suppress(OSError):
            found = os.stat(stem_of(folder, first) + suffix)
            size, touched = size + found.st_size, max(touched, found.st_mtime)
    return size, touched


def _remove(folder: Path, first: int) -> None:
    for suffix in (DELETED, *SUFFIXES):  # the index last, so that a crash leaves no stray file
        Path(stem_of(folder, first) + suffix).unlink(missing_ok=True)


_LEAST_S, _MOST_S = 5.0, 3600.0

# After a limit changes. An editor may save "3" on the way to "365".
GRACE_S = 10.0


def pause_for(days: float) -> float:
    """Between two rounds, where the shortest limit is `days`."""
    return min(max(days * DAY_S / 2, _LEAST_S), _MOST_S)
