"""Holding a service's log against its own account of what it wrote."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .reality import Run

_LINE = re.compile(r"line (\S+) (\d+) (\*{8}|-) (\*{8}|-)")
_DROPPED = re.compile(r"([\d,]+) lines? (?:was|were) dropped because")
_CUT_SHORT = "last lines may be missing"


@dataclass(frozen=True)
class Logged:
    text: str
    own: bool = False  # Runeya's, and not the service's
    partial: bool = False


@dataclass
class Audit:
    stored: int = 0
    dropped: int = 0  # on a full disk, with a notice that counts them
    cut_short: int = 0  # with the keeper, and a notice
    problems: list[str] = field(default_factory=list)


def audit(runs: Sequence[Run], log: Iterable[Logged], deleted: int = 0) -> Audit:
    """A notice excuses only the gap that it stands in. The runs must all have ended.

    The first `deleted` lines may be missing, since the user deleted the log that held them.
    """
    result, starts, total = Audit(), {}, 0
    for run in runs:
        starts[run.id], total = (total, run.lines), total + run.lines
    reached, last, notices = 0, ("", 0), list[str]()

    def cross_gap(end: int, head: int, before: str) -> None:
        """`head` of the missing lines are the first of a run that goes on."""
        missing = end - max(reached, min(deleted, end))
        head = min(head, missing)
        counted = sum(int(m[1].replace(",", "")) for m in map(_DROPPED.search, notices) if m)
        if missing <= counted:
            result.dropped += missing
        elif head <= counted and any(_CUT_SHORT in notice for notice in notices):
            result.dropped += counted
            result.cut_short += missing - counted
        else:
            result.problems.append(f"{missing} lost between {last} and {before}; told: {notices}")

    seen: set[tuple[str, int]] = set()
    for entry in _whole(log):
        if entry.own:
            notices.append(entry.text)
            continue
        match = _LINE.fullmatch(entry.text)
        if not match or match[1] not in starts or int(match[2]) > starts[match[1]][1] + 1:
            result.problems.append(f"never written: {entry.text!r}, after {last}")
            continue
        line = run_id, number = match[1], int(match[2])
        start, count = starts[run_id]
        if line in seen or start + number <= reached:
            result.problems.append(f"repeated or out of order: {line}, after {last}")
            continue
        cross_gap(start + number - 1, number - 1 - (last[1] if last[0] == run_id else 0), str(line))
        seen.add(line)
        reached, last, notices = start + min(number, count), line, []
    cross_gap(total, 0, "the end")
    result.stored = len(seen)
    return result


def _whole(log: Iterable[Logged]) -> Iterator[Logged]:
    """A terminal can hand over a line in two pieces."""
    begun = ""
    for entry in log:
        if entry.own:
            yield entry
        elif entry.partial:
            begun += entry.text
        else:
            yield Logged(begun + entry.text)
            begun = ""
