"""The lines of the run that went wrong, and the few of them that tell."""

import re
from dataclasses import replace

from ....core.logs.chunk import LogChunk, Role, Stream
from ....core.logs.query import LogFilter, LogQuery
from .answer import Line
from .runs import RunHistory, Trouble

_READ = 600
_WEIGHED = 150
_SHOWN = 10
_LONGEST = 600
_RECENT_MS = 15_000  # what it said long before its end did not cause that
_RECENT_TO_A_CHECK_MS = 120_000
_ALARMING = re.compile(r"error|exception|fatal|panic|failed", re.IGNORECASE)
_FRAME = re.compile(r"\s+at \S")


def query_for(unit_id: str, memory: RunHistory) -> LogQuery:
    start = {unit_id: memory.latest.first_seq}
    return LogQuery((unit_id,), LogFilter(raw=True), start=start, last=_READ)


def lines_of_run(chunks: list[LogChunk], trouble: Trouble | None) -> tuple[list[Line], int]:
    """Its own output, and the index from which that is recent enough to be a cause."""
    records = (r for each in chunks if each.role is Role.MATCH for r in each.records(""))
    lines = [Line(r["seq"], r["ts"], r["stream"], r["text"][:_LONGEST]) for r in records]
    ours = [(at, line.text) for at, line in enumerate(lines) if line.stream == Stream.SYSTEM]
    ending = trouble.reason if trouble and trouble.ended else None
    end = max((at for at, text in ours if text == ending), default=len(lines))
    start = max((at for at, text in ours if at < end and text.startswith("started (")), default=0)
    own = [each for each in lines[start:end] if each.stream != Stream.SYSTEM and each.text.strip()]
    own = own[-_WEIGHED:]
    last = lines[min(end, len(lines) - 1)].ts if lines else 0
    span = _RECENT_TO_A_CHECK_MS if trouble and trouble.check else _RECENT_MS
    return own, sum(line.ts < last - span for line in own)


def telling(lines: list[Line], told: int | None) -> tuple[Line, ...]:
    """The one that a rule knew, or else the last alarm, with what surrounds it."""
    kept = [at for at, line in enumerate(lines) if at == told or not _FRAME.match(line.text)]
    alarms = [at for at in kept[-4 * _SHOWN :] if _ALARMING.search(lines[at].text)]
    centre = told if told is not None else next(reversed(alarms), None)
    stop = len(kept) if centre is None else min(len(kept), kept.index(centre) + _SHOWN // 2)
    start = max(0, stop - _SHOWN)
    return tuple(replace(lines[at], telling=at == told) for at in kept[start : start + _SHOWN])
