"""One service's troubles and recoveries: which changes are news, and when each is due."""

from collections import defaultdict
from collections.abc import Callable
from math import inf

from ...core.clock import describe_seconds
from ...core.status import Cause, Health, Status
from .news import ErrorsLogged, HealthChanged, ServiceNews, StatusChanged, Subject
from .notice import Topic
from .pacing import Pace
from .wording import Turn, Untold

STEADY = 10  # seconds that a service must stay up, and pass any check, to have recovered
_STEADY_AFTER_RELAPSE = 120  # if its last recovery was undone sooner than this
_LONGEST_RESTART = 60  # stopped for longer, and its next start is an ordinary one

Wanted = Callable[[Topic, str], bool]


class Story:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.steady_at = inf
        self._change: Untold | None = None  # a later one replaces it, so the last word is true
        self._errors: Untold | None = None
        self._trouble: Topic | None = None  # what it has yet to recover from
        self._on_trial = False  # it runs again, and only time will show whether it has recovered
        self._stopped_at = inf
        self._steady, self._recovered_at = STEADY, -inf
        self._reassured = False  # the last word was that it had recovered
        self._paces: dict[Turn, Pace] = defaultdict(Pace)

    @property
    def untold(self) -> list[Untold]:
        return [each for each in (self._change, self._errors) if each]

    def due(self, untold: Untold) -> float:
        """Give the time to tell it. A recovery that did not last is taken back at once."""
        relapse = self._reassured and untold is self._change and untold.turn.is_setback
        return -inf if relapse else self._paces[untold.turn].due

    def is_repeat(self, untold: Untold) -> bool:
        return self._paces[untold.turn].due > -inf

    def told(self, untold: Untold, now: float) -> None:
        self._paces[untold.turn].told(now)
        if untold is self._change:
            self._reassured = untold.turn is Turn.RECOVERED
        self.drop(untold)

    def drop(self, untold: Untold) -> None:
        if untold is self._errors:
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
            case ErrorsLogged() if wanted(Topic.ERRORS, self.subject.id):
                self._errors = self._errors or Untold(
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
                self._turn(Topic.STATUS, Turn.FAILED, _sentence(news.reason), now)
            case Status.BACKOFF, Cause.FINISHED | Cause.FORKED_AWAY:
                pass  # a clean exit, which the strategy "always" is there to restart
            case Status.BACKOFF, Cause.UNHEALTHY if self._trouble is Topic.HEALTH:
                pass  # the same trouble, which its health has told
            case Status.BACKOFF, _ if wanted:
                self._turn(Topic.STATUS, Turn.CRASHED, _sentence(news.reason), now)

    def _recover(self, detail: str, now: float) -> None:
        self._on_trial, self.steady_at = False, inf
        if self._trouble:
            self._turn(self._trouble, Turn.RECOVERED, detail, now)

    def _turn(self, topic: Topic, turn: Turn, detail: str, now: float) -> None:
        if turn is Turn.RECOVERED:
            self._recovered_at = now
        elif turn.is_setback and not self._trouble:
            relapse = now - self._recovered_at < _STEADY_AFTER_RELAPSE
            self._steady = _STEADY_AFTER_RELAPSE if relapse else STEADY
        setbacks = (self._change.count if self._change else 0) + turn.is_setback
        self._change = Untold(self.subject, topic, turn, detail, setbacks)
        self._trouble = topic if turn.is_setback else None
        self._paces[turn].seen(now)

    def _since(self, what: str) -> None:
        if self._change:
            self._change.since = what


def _sentence(reason: str) -> str:
    """Reasons begin in lower case, unless with a name or an address, which must stay as it is."""
    return reason[:1].upper() + reason[1:] if reason.partition(" ")[0].isalpha() else reason
