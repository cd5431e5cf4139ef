"""Lets a controller that replaces a dead one take up its stories where they broke off."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ...core.errors import BadRequest
from ..events import Event
from .inbox import EVENT_TYPE
from .news import EVENT_TYPES, SERVICE_TOPICS, News
from .notice import Notice
from .policy import Policy


def recall(
    policy: Policy, events: Sequence[Event], read: Callable[[Event], News], now: float
) -> None:
    """`events` end with the start of this controller, which happened at `now`."""
    begun = (i for i, e in enumerate(events) if e.type == "controller_started" and _is_first(e))
    for event in events[max(begun, default=0) :]:
        then = now - max(events[-1].ts - event.ts, 0) / 1000
        with suppress(KeyError, TypeError, ValueError, BadRequest):  # as another version wrote it
            if event.type in EVENT_TYPES:
                policy.hear(read(event), then)
            elif event.type == EVENT_TYPE and event.payload["kind"] in SERVICE_TOPICS:
                policy.was_told(Notice.from_json(event.payload), then)
    policy.lose_sight(now)


def _is_first(start: Event) -> bool:
    return not start.payload.get("revived")
