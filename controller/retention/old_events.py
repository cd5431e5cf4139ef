"""Pruning the event log while others add to it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ...core.clock import DAY_S
from ...core.files import sync_folder
from ...core.wording import counted
from ..events import Event, held, parse_event, read_events
from .removal import Kind, Removal, older_than

MOST_BYTES = 256 * 2**20  # then the oldest quarter goes, and an event says so
_LEADING_TIME = re.compile(rb'\{"seq":[0-9]+,"ts":([0-9]{1,18}),')


@dataclass(slots=True)
class _Cut:
    """Of a file's first `size` bytes: whatever begins before `start`, or is from before `ts`."""

    size: int
    start: int
    ts: float
    count: int = 0
    bytes: int = 0
    takes_the_last: bool = False


def prune_events(path: Path, days: float, now: float, *, dry_run: bool) -> Iterator[Removal]:
    """The caller holds the folder's lock, which keeps other pruners away."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        cut = _survey(file, (now - days * DAY_S) * 1000)
        if not cut.count:
            return
        why = f"over the limit of {MOST_BYTES // 2**20} MiB" if cut.start else older_than(days)
        said = f"{counted(cut.count, 'event')} {why}"
        if not dry_run:
            _rewrite(path, file, cut, said, now)
        yield Removal(Kind.EVENTS, str(path), cut.bytes, said)


def _survey(file: BinaryIO, ts: float) -> _Cut:
    size = os.fstat(file.fileno()).st_size
    cut = _Cut(size, size - MOST_BYTES * 3 // 4 if size > MOST_BYTES else 0, ts)
    for line, goes in _judged(file, cut):
        if goes is not None:
            cut.takes_the_last = goes
        if goes:
            cut.count, cut.bytes = cut.count + 1, cut.bytes + len(line)
    return cut


def _judged(file: BinaryIO, cut: _Cut) -> Iterator[tuple[bytes, bool | None]]:
    """Each line, and whether it goes. None stands for a damaged one."""
    position = file.seek(0)
    while position < cut.size and (line := file.readline()):
        if line.endswith(b"}}\n") and (leading := _LEADING_TIME.match(line)):
            ts = int(leading[1])  # far cheaper than parsing it
        elif event := parse_event(line):
            ts = event.ts
        else:
            ts = None
        yield line, None if ts is None else position < cut.start or ts < cut.ts
        position += len(line)


def _rewrite(path: Path, file: BinaryIO, cut: _Cut, said: str, now: float) -> None:
    """The log is locked only for what came meanwhile, so that nobody waits for the copy."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
            line = b"\n"
            for each, goes in _judged(file, cut):
                # An unfinished line may be one that is being written.
                if goes is False or (goes is None and not each.endswith(b"\n")):
                    copy.write(line := each)
            copy.flush()
            os.fsync(copy.fileno())
            with held(path):
                late = file.read()
                copy.write(late)
                # The notice also carries seq on, where no other event is left to.
                if cut.start or cut.takes_the_last:
                    seq = max((event.seq for event in read_events(path, last=1)), default=0)
                    payload = {"removed": cut.count, "message": f"Removed {said}."}
                    notice = Event(seq + 1, int(now * 1000), "events_pruned", payload)
                    copy.write(b"\n" * ((late or line)[-1:] != b"\n"))
                    copy.write(notice.dumps().encode() + b"\n")
                copy.flush()
                os.fsync(copy.fileno())
                os.replace(temporary, path)
        sync_folder(path.parent)
    finally:
        with suppress(OSError):
            temporary.unlink()
