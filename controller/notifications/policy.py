"""Turns news into few notifications. It reads no clock and sends nothing."""

from math import inf

from .news import SERVICE_TOPICS, News, ReachChanged
from .notice import Notice, Topic
from .pacing import AT_ONCE, Gate
from .story import Story, Wanted
from .wording import Untold, tell_one, tell_together

_Waiting = list[tuple[Story, Untold]]


class Policy:
    """Each service's story paces its own repeats; then a gate for each topic holds back a crowd."""

    def __init__(self, wanted: Wanted) -> None:
        self.next_due = inf  # when to call `take_due` again, if no news comes first
        self._wanted = wanted
        self._stories: dict[str, Story] = {}
        self._gates = {topic: Gate() for topic in SERVICE_TOPICS}

    def hear(self, news: News, now: float) -> None:
        if isinstance(news, ReachChanged):
            stories = [s for s in self._stories.values() if s.subject.agent == news.agent]
            for story in stories:
                story.reach_changed(news.reachable, now)
        else:
            stories = [self._stories.setdefault(news.subject.id, Story(news.subject))]
            stories[0].hear(news, now, self._wanted)
        self.next_due = min([self.next_due, *map(self._next_of, stories)])

    def take_due(self, now: float) -> list[Notice]:
        if now < self.next_due:
            return []
        notices: list[Notice] = []
        for topic, waiting in self._waiting(now).items():
            notices += _let_through(self._gates[topic], waiting, now)
        gatherings = (gate.gathering_until or inf for gate in self._gates.values())
        self.next_due = min(*gatherings, *map(self._next_of, self._stories.values()))
        return notices

    def take_all(self, now: float) -> list[Notice]:
        """For the end: whatever is held back, as one notification for each topic."""
        return [_summarise(waiting, now) for waiting in self._waiting(now).values() if waiting]

    def was_told(self, notice: Notice, now: float) -> None:
        """Take account of what an earlier controller told."""
        for story, untold in self._waiting(now)[Topic(notice.kind)]:
            if notice.id in (None, story.subject.id):
                story.told(untold, now)

    def lose_sight(self, now: float) -> None:
        """Every agent is out of reach, until news says otherwise."""
        for story in self._stories.values():
            story.reach_changed(False, now)

    def _next_of(self, story: Story) -> float:
        free = (each for each in story.untold if not self._gates[each.topic].gathering_until)
        return min([story.steady_at, *map(story.due, free)])

    def _waiting(self, now: float) -> dict[Topic, _Waiting]:
        waiting: dict[Topic, _Waiting] = {topic: [] for topic in SERVICE_TOPICS}
        for story in self._stories.values():
            story.tick(now)
            for untold in story.untold:
                if self._wanted(untold.topic, untold.subject.id):
                    waiting[untold.topic].append((story, untold))
                else:  # muted while it waited
                    story.drop(untold)
        return waiting


def _let_through(gate: Gate, waiting: _Waiting, now: float) -> list[Notice]:
    if gate.gathering_until and now < gate.gathering_until:
        return []
    due = [(story, untold) for story, untold in waiting if story.due(untold) <= now]
    gathered, gate.gathering_until = gate.gathering_until and due, None
    same_crowd = len(due) > AT_ONCE and all(story.is_repeat(untold) for story, untold in due)
    if gathered or (same_crowd and gate.admit(1, now)):
        gate.summarised(now)
        return [_summarise(waiting, now)]  # those not yet due come along, and so fall into step
    admitted = [] if same_crowd else due[: gate.admit(len(due), now)]
    for story, untold in admitted:
        story.told(untold, now)
    return [tell_one(untold) for _, untold in admitted]


def _summarise(waiting: _Waiting, now: float) -> Notice:
    for story, untold in waiting:
        story.told(untold, now)
    return tell_together([untold for _, untold in waiting])
