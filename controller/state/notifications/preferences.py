"""What this person wants to be told: the shared settings, then their own overrides and mutes."""

from dataclasses import dataclass
from enum import StrEnum

from ..config.stack import Stack
from ..models.settings import Notifications


class Topic(StrEnum):
    """What a notification is about. Each is the name of a preference."""

    STATUS = "service_status_changed"
    HEALTH = "service_health_changed"
    ERRORS = "service_error_log"
    SCENARIO_WAITING = "scenario_waiting_input"
    CONVERSATION_COMPLETE = "ai_conversation_complete"
    CONVERSATION_ERROR = "ai_conversation_error"


@dataclass(frozen=True, slots=True)
class Preferences:
    shared: dict[str, bool]
    personal: dict[str, bool]
    muted: tuple[str, ...]  # service ids

    @classmethod
    def of(cls, stack: Stack | None) -> "Preferences":
        if stack is None:
            return cls(_values(Notifications()), {}, ())
        overrides = stack.local.overrides
        chosen = overrides.notifications.model_fields_set
        personal = {k: on for k, on in _values(overrides.notifications).items() if k in chosen}
        muted = (s.id for name in overrides.muted for s in stack.matching_services(name))
        return cls(_values(stack.settings.notifications), personal, tuple(dict.fromkeys(muted)))

    @property
    def effective(self) -> dict[str, bool]:
        return self.shared | self.personal

    def want(self, topic: Topic, unit_id: str | None = None) -> bool:
        # A replica's id is its service's, then a dot and a number.
        is_muted = unit_id is not None and unit_id.partition(".")[0] in self.muted
        return self.personal.get(topic, self.shared[topic]) and not is_muted


def _values(notifications: Notifications) -> dict[str, bool]:
    return {topic.value: getattr(notifications, topic) for topic in Topic}
