"""Turns news into few notifications. It reads no clock and sends nothing."""

from math import inf

from ...state.notifications.preferences import Topic
from .alert_state import AT_ONCE, AlertState, Gate, PendingAlert, Wanted, tell_one, tell_together
from .events import SERVICE_TOPICS, News, ReachChanged
from .notice import Notice

_Waiting = list[tuple[AlertState, PendingAlert]]


class Policy:
    """Limit each service's repeats by its alert state, then each topic's bursts by a gate."""

    def __init__(self, wanted: Wanted) -> None:
        self.next_due = inf  # when to call `take_due` again, if no news comes first
        self._wanted = wanted
        self._alert_states: dict[str, AlertState] = {}
        self._gates = {topic: Gate() for topic in SERVICE_TOPICS}

    def hear(self, news: News, now: float) -> None:
        if isinstance(news, ReachChanged):
            alert_states = [s for s in self._alert_states.values() if s.subject.agent == news.agent]
            for alert_state in alert_states:
                alert_state.reach_changed(news.reachable, now)
        else:
            alert_states = [
                self._alert_states.setdefault(news.subject.id, AlertState(news.subject))
            ]
            alert_states[0].hear(news, now, self._wanted)
        self.next_due = min([self.next_due, *map(self._next_of, alert_states)])

    def take_due(self, now: float) -> list[Notice]:
        if now < self.next_due:
            return []
        notices: list[Notice] = []
        for topic, waiting in self._waiting(now).items():
            notices += _let_through(self._gates[topic], waiting, now)
        gatherings = (gate.gathering_until or inf for gate in self._gates.values())
        self.next_due = min(*gatherings, *map(self._next_of, self._alert_states.values()))
        return notices

    def take_all(self, now: float) -> list[Notice]:
        """For the end: whatever is held back, as one notification for each topic."""
        return [_summarise(waiting, now) for waiting in self._waiting(now).values() if waiting]

    def was_told(self, notice: Notice, now: float) -> None:
        """Take account of what an earlier controller told."""
        for alert_state, pending in self._waiting(now)[Topic(notice.kind)]:
            if notice.id in (None, alert_state.subject.id):
                alert_state.told(pending, now)

    def lose_sight(self, now: float) -> None:
        """Every agent is out of reach, until news says otherwise."""
        for alert_state in self._alert_states.values():
            alert_state.reach_changed(False, now)

    def _next_of(self, alert_state: AlertState) -> float:
        free = (each for each in alert_state.pending if not self._gates[each.topic].gathering_until)
        return min([alert_state.steady_at, *map(alert_state.due, free)])

    def _waiting(self, now: float) -> dict[Topic, _Waiting]:
        waiting: dict[Topic, _Waiting] = {topic: [] for topic in SERVICE_TOPICS}
        for alert_state in self._alert_states.values():
            alert_state.tick(now)
            for pending in alert_state.pending:
                if self._wanted(pending.topic, pending.subject.id):
                    waiting[pending.topic].append((alert_state, pending))
                else:  # muted while it waited
                    alert_state.drop(pending)
        return waiting


def _let_through(gate: Gate, waiting: _Waiting, now: float) -> list[Notice]:
    if gate.gathering_until and now < gate.gathering_until:
        return []
    due = [
        (alert_state, pending)
        for alert_state, pending in waiting
        if alert_state.due(pending) <= now
    ]
    gathered, gate.gathering_until = gate.gathering_until and due, None
    same_crowd = len(due) > AT_ONCE and all(
        alert_state.is_repeat(pending) for alert_state, pending in due
    )
    if gathered or (same_crowd and gate.admit(1, now)):
        gate.summarised(now)
        return [_summarise(waiting, now)]  # those not yet due come along, and so fall into step
    admitted = [] if same_crowd else due[: gate.admit(len(due), now)]
    for alert_state, pending in admitted:
        alert_state.told(pending, now)
    return [tell_one(pending) for _, pending in admitted]


def _summarise(waiting: _Waiting, now: float) -> Notice:
    for alert_state, pending in waiting:
        alert_state.told(pending, now)
    return tell_together([pending for _, pending in waiting])
