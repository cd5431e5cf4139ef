"""Turns news into few notifications. It reads no clock and sends nothing."""

from collections import defaultdict
from math import inf

from .news import SERVICE_TOPICS, News, ReachChanged
from .notice import Notice, Topic
from .pacing import Gate
from .story import Story, Wanted
from .wording import Untold, tell_one, tell_together

_Waiting = list[tuple[Story, Untold]]


class Policy:
    """Each service's story paces its own repeats; then a gate for each topic holds back a crowd."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._stories: dict[str, Story] = {}
        self._gates: dict[Topic, Gate] = defaultdict(Gate)

    def hear(self, news: News, now: float) -> None:
        if isinstance(news, ReachChanged):
            for story in self._stories.values():
                if story.subject.agent == news.agent:
                    story.reach_changed(news.reachable, now)
            return
        if news.subject.id not in self._stories:
            self._stories[news.subject.id] = Story(news.subject)
        self._stories[news.subject.id].hear(news, now, self._wanted)

    def take_due(self, now: float) -> list[Notice]:
        notices: list[Notice] = []
        for topic, waiting in self._waiting(now).items():
            due = [(story, untold) for story, untold in waiting if story.due(untold) <= now]
            gate = self._gates[topic]
            if gate.gathering_until is None:
                due = due[: gate.admit(len(due), now)]
                notices += (tell_one(untold) for _, untold in due)
            elif now < gate.gathering_until:
                continue
            elif due:
                gate.summarised(now)
                notices.append(tell_together([untold for _, untold in due]))
            else:
                gate.gathering_until = None
            for story, untold in due:
                story.told(untold, now)
        return notices

    def take_all(self, now: float) -> list[Notice]:
        """For the end: whatever is held back, as one notification for each topic."""
        notices = []
        for waiting in filter(None, self._waiting(now).values()):
            notices.append(tell_together([untold for _, untold in waiting]))
            for story, untold in waiting:
                story.told(untold, now)
        return notices

    def was_told(self, notice: Notice, now: float) -> None:
        """Take account of what an earlier controller told."""
        waiting = self._waiting(now)[Topic(notice.kind)]
        if notice.id:
            waiting = [
                (story, untold) for story, untold in waiting if story.subject.id == notice.id
            ]
        else:
            waiting = sorted(waiting, key=lambda each: each[0].due(each[1]))[: notice.count]
        for story, untold in waiting:
            story.told(untold, now)

    def lose_sight(self, now: float) -> None:
        """Every agent is out of reach, until news says otherwise."""
        for story in self._stories.values():
            story.reach_changed(False, now)

    def next_due(self) -> float:
        """When to call `take_due` again, if no news comes first. It may be infinite."""
        gathering = {t: g.gathering_until for t, g in self._gates.items() if g.gathering_until}
        times = [inf, *gathering.values()]
        for story in self._stories.values():
            times.append(story.steady_at)
            times += (story.due(each) for each in story.untold if each.topic not in gathering)
        return min(times)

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
