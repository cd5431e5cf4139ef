"""One service's troubles and recoveries: which changes are news, and when each is due."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from math import inf

from ....core.clock import describe_seconds
from ....core.protocol.status import Cause, Health, Status
from ...state.notifications.preferences import Topic
from .events import ErrorsLogged, HealthChanged, ServiceNews, StatusChanged, Subject
from .notice import Notice, Severity, fit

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
class PendingAlert:
    subject: Subject
    topic: Topic
    turn: Turn  # the latest
    detail: str
    count: int = 0  # error lines, or setbacks
    seq: int | None = None
    since: str = ""  # what was done to it afterwards: "stopped" or "started again"


def tell_one(pending: PendingAlert) -> Notice:
    subject, turn, count = pending.subject, pending.turn, pending.count
    title, lines = f"{subject.label} {turn.value}", [pending.detail]
    if turn is Turn.LOGGED_ERRORS:
        title = f"{subject.label} logged {'an error' if count == 1 else f'{count:,} errors'}"
    elif count > turn.is_setback:
        times = "once" if count == 1 else f"{count:,} times"
        lines.append(f"It was in trouble {times} since the last notification.")
    if pending.since:
        lines.append(f"It has since been {pending.since}.")
    text = "\n".join(lines)
    severity = turn.severity
    return Notice(
        pending.topic, title, text, severity, subject.label, subject.id, pending.seq, count or None
    )


def tell_together(crowd: Sequence[PendingAlert]) -> Notice:
    """The title counts every outcome, since a channel may have to cut the names short."""
    if len(crowd) == 1:
        return tell_one(crowd[0])
    ordered = sorted(crowd, key=lambda pending: list(Turn).index(pending.turn))
    names: dict[str, list[str]] = defaultdict(list)
    for pending in ordered:
        outcome = pending.turn.value + (f" (since {pending.since})" if pending.since else "")
        times = f" ({pending.count:,})" if pending.count > 1 else ""
        names[outcome].append(pending.subject.label + times)
    counts = ", ".join(f"{len(group):,} {outcome}" for outcome, group in names.items())
    heading = f"{len(crowd):,} services"
    title = f"{heading}: {counts}" if len(names) > 1 else f"{heading} {next(iter(names))}"
    first = ordered[0]
    lines = [f"{first.subject.label}: {fit(first.detail, _DETAIL_IN_SUMMARY)}"]
    lines += [f"{outcome.capitalize()}: {', '.join(group)}" for outcome, group in names.items()]
    return Notice(first.topic, title, "\n".join(lines), first.turn.severity, count=len(crowd))


# How often one thing may be said, and how many things at once. Times are in seconds.

CALM = 15 * 60  # this long with no repeat, and the next one is news again
_GROWTH = 4

_FIRST_PAUSE, _LONGEST_PAUSE = 30, 4 * 3600
AT_ONCE, _REFILL = 3, 60
_FIRST_GATHERING, _LONGEST_GATHERING = 2, 300


@dataclass(slots=True)
class RateLimit:
    """The first time is told at once, and repeats after pauses that grow while they go on."""

    _last_seen: float = -inf
    _opens: float = -inf
    _pause: float = _FIRST_PAUSE

    @property
    def due(self) -> float:
        return min(self._opens, self._last_seen + CALM)

    def seen(self, now: float) -> None:
        if now - self._last_seen >= CALM:
            self._opens, self._pause = -inf, _FIRST_PAUSE
        self._last_seen = now

    def told(self, now: float) -> None:
        self._opens = now + self._pause
        self._pause = min(self._pause * _GROWTH, _LONGEST_PAUSE)


@dataclass(slots=True)
class Gate:
    """Lets a few services be told one by one, and gathers the rest for a summary."""

    gathering_until: float | None = None
    _allowance: float = AT_ONCE
    _counted: float = -inf
    _gathering: float = _FIRST_GATHERING

    def admit(self, waiting: int, now: float) -> int:
        """How many may pass now. If that is not all of them, a gathering begins."""
        self._allowance = min(self._allowance + (now - self._counted) / _REFILL, AT_ONCE)
        self._counted = now
        if self._allowance == AT_ONCE:
            self._gathering = _FIRST_GATHERING
        admitted = min(waiting, int(self._allowance))
        self._allowance -= admitted
        if admitted < waiting:
            self.gathering_until = now + self._gathering
            self._gathering = min(self._gathering * _GROWTH, _LONGEST_GATHERING)
        return admitted

    def summarised(self, now: float) -> None:
        self._allowance, self._counted = 0, now


STEADY = 10  # seconds that a service must stay up, and pass any check, to have recovered
_STEADY_AFTER_RELAPSE = 120  # if its last recovery was undone sooner than this
_LONGEST_RESTART = 60  # stopped for longer, and its next start is an ordinary one

Wanted = Callable[[Topic, str], bool]


class AlertState:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.steady_at = inf
        self._change: PendingAlert | None = (
            None  # a later one replaces it, so the last word is true
        )
        self._errors: PendingAlert | None = None
        self._trouble: Topic | None = None  # what it has yet to recover from
        self._on_trial = False  # it runs again, and only time will show whether it has recovered
        self._stopped_at = inf
        self._steady, self._recovered_at = STEADY, -inf
        self._reassured = False  # the last word was that it had recovered
        self._paces: dict[Turn, RateLimit] = defaultdict(RateLimit)

    @property
    def pending(self) -> list[PendingAlert]:
        return [each for each in (self._change, self._errors) if each]

    def due(self, pending: PendingAlert) -> float:
        """Give the time to tell it. A recovery that did not last is taken back at once."""
        relapse = self._reassured and pending is self._change and pending.turn.is_setback
        return -inf if relapse else self._paces[pending.turn].due

    def is_repeat(self, pending: PendingAlert) -> bool:
        return self._paces[pending.turn].due > -inf

    def told(self, pending: PendingAlert, now: float) -> None:
        self._paces[pending.turn].told(now)
        if pending is self._change:
            self._reassured = pending.turn is Turn.RECOVERED
        self.drop(pending)

    def drop(self, pending: PendingAlert) -> None:
        if pending is self._errors:
            self._errors = None
        else:
            self._change = None

    def tick(self, now: float) -> None:
        if now >= self.steady_at:
            self._recover(f"It has stayed up for {describe_seconds(self._steady)}.", self.steady_at)

    def reach_changed(self, reachable: bool, now: float) -> None:
        """While its agent is out of reach, silence is no proof that it stays up."""
        self.steady_at = now + self._steady if reachable and self._on_trial else inf

    def hear(self, news: ServiceNews, now: float, wanted: Wanted) -> None:
        self.tick(now)
        self.subject = news.subject
        match news:
            case StatusChanged():
                self._status_changed(news, now, wanted(Topic.STATUS, self.subject.id))
            case HealthChanged(health=Health.HEALTHY):
                if self._trouble:
                    self._on_trial, self.steady_at = True, now + self._steady
            case HealthChanged():
                self._on_trial, self.steady_at = False, inf
                if wanted(Topic.HEALTH, self.subject.id):
                    self._turn(Topic.HEALTH, Turn.UNHEALTHY, _sentence(news.reason), now)
            case ErrorsLogged(fatal=True) if wanted(Topic.STATUS, self.subject.id):
                pass
            case ErrorsLogged() if wanted(Topic.ERRORS, self.subject.id):
                self._errors = self._errors or PendingAlert(
                    self.subject, Topic.ERRORS, Turn.LOGGED_ERRORS, news.first_line, seq=news.seq
                )
                self._errors.count += news.count
                self._paces[Turn.LOGGED_ERRORS].seen(now)

    def _status_changed(self, news: StatusChanged, now: float, wanted: bool) -> None:
        if now - self._stopped_at > _LONGEST_RESTART:
            self._trouble = None
        self._on_trial, self.steady_at, self._stopped_at = False, inf, inf
        match news.status, news.cause:
            case Status.RUNNING, cause:
                if self._trouble and not (self.subject.checked or self.subject.is_task):
                    self._on_trial, self.steady_at = True, now + self._steady
                if cause is Cause.ASKED:
                    self._since("started again")
            case Status.STOPPED, _:
                self._stopped_at = now
                self._since("stopped")
            case Status.COMPLETED, Cause.FINISHED if self.subject.is_task:
                self._recover("It has succeeded.", now)
            case Status.COMPLETED, _ if wanted:
                self._turn(Topic.STATUS, Turn.EXITED, _sentence(news.reason), now)
            case Status.FAILED, _ if wanted:
                self._died(Turn.FAILED, news, now)
            case Status.BACKOFF, Cause.FINISHED | Cause.FORKED_AWAY:
                pass  # a clean exit, which the strategy "always" is there to restart
            case Status.BACKOFF, Cause.UNHEALTHY if self._trouble is Topic.HEALTH:
                pass  # the same trouble, which its health has told
            case Status.BACKOFF, _ if wanted:
                self._died(Turn.CRASHED, news, now)

    def _died(self, turn: Turn, news: StatusChanged, now: float) -> None:
        detail = "\n".join(filter(None, (news.error, _sentence(news.reason))))
        self._turn(Topic.STATUS, turn, detail, now, news.seq)

    def _recover(self, detail: str, now: float) -> None:
        self._on_trial, self.steady_at = False, inf
        if self._trouble:
            self._turn(self._trouble, Turn.RECOVERED, detail, now)

    def _turn(
        self, topic: Topic, turn: Turn, detail: str, now: float, seq: int | None = None
    ) -> None:
        if turn is Turn.RECOVERED:
            self._recovered_at = now
        elif turn.is_setback and not self._trouble:
            relapse = now - self._recovered_at < _STEADY_AFTER_RELAPSE
            self._steady = _STEADY_AFTER_RELAPSE if relapse else STEADY
        setbacks = (self._change.count if self._change else 0) + turn.is_setback
        self._change = PendingAlert(self.subject, topic, turn, detail, setbacks, seq)
        self._trouble = topic if turn.is_setback else None
        self._paces[turn].seen(now)

    def _since(self, what: str) -> None:
        if self._change:
            self._change.since = what


def _sentence(reason: str) -> str:
    """Reasons begin in lower case, unless with a name or an address, which must stay as it is."""
    return reason[:1].upper() + reason[1:] if reason.partition(" ")[0].isalpha() else reason
