"""What has yet to be told about a service, and the words for it, alone or in a summary."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from .news import Subject
from .notice import Notice, Severity, Topic
from .plain_text import fit

_DETAIL_IN_SUMMARY = 200


class Turn(Enum):
    """What became of a service, gravest first. Each value follows its name in a title."""

    FAILED = "failed"
    CRASHED = "crashed"
    UNHEALTHY = "became unhealthy"
    LOGGED_ERRORS = "logged errors"
    EXITED = "exited"
    RECOVERED = "recovered"

    @property
    def is_setback(self) -> bool:
        return self in (Turn.FAILED, Turn.CRASHED, Turn.UNHEALTHY)

    @property
    def severity(self) -> Severity:
        if self in (Turn.FAILED, Turn.CRASHED):
            return Severity.ERROR
        return Severity.INFO if self in (Turn.EXITED, Turn.RECOVERED) else Severity.WARN


@dataclass(slots=True)
class Untold:
    subject: Subject
    topic: Topic
    turn: Turn  # the latest
    detail: str
    count: int = 0  # error lines, or setbacks
    seq: int | None = None
    since: str = ""  # what was done to it afterwards: "stopped" or "started again"


def tell_one(untold: Untold) -> Notice:
    subject, turn, count = untold.subject, untold.turn, untold.count
    title, lines = f"{subject.label} {turn.value}", [untold.detail]
    if turn is Turn.LOGGED_ERRORS:
        title = f"{subject.label} logged {'an error' if count == 1 else f'{count:,} errors'}"
    elif count > turn.is_setback:
        times = "once" if count == 1 else f"{count:,} times"
        lines.append(f"It was in trouble {times} since the last notification.")
    if untold.since:
        lines.append(f"It has since been {untold.since}.")
    text = "\n".join(lines)
    severity = turn.severity
    return Notice(
        untold.topic, title, text, severity, subject.label, subject.id, untold.seq, count or None
    )


def tell_together(crowd: Sequence[Untold]) -> Notice:
    """The title counts every outcome, since a channel may have to cut the names short."""
    if len(crowd) == 1:
        return tell_one(crowd[0])
    ordered = sorted(crowd, key=lambda untold: list(Turn).index(untold.turn))
    names: dict[str, list[str]] = defaultdict(list)
    for untold in ordered:
        outcome = untold.turn.value + (f" (since {untold.since})" if untold.since else "")
        times = f" ({untold.count:,})" if untold.count > 1 else ""
        names[outcome].append(untold.subject.label + times)
    counts = ", ".join(f"{len(group):,} {outcome}" for outcome, group in names.items())
    heading = f"{len(crowd):,} services"
    title = f"{heading}: {counts}" if len(names) > 1 else f"{heading} {next(iter(names))}"
    first = ordered[0]
    lines = [f"{first.subject.label}: {fit(first.detail, _DETAIL_IN_SUMMARY)}"]
    lines += [f"{outcome.capitalize()}: {', '.join(group)}" for outcome, group in names.items()]
    return Notice(first.topic, title, "\n".join(lines), first.turn.severity, count=len(crowd))
