"""One notification: the payload of the event, and what each channel is given to send."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ...core.wire import Wire


class Topic(StrEnum):
    """What a notification is about. Each is the name of a preference."""

    STATUS = "service_status_changed"
    HEALTH = "service_health_changed"
    ERRORS = "service_error_log"
    SCENARIO_WAITING = "scenario_waiting_input"
    CONVERSATION_COMPLETE = "ai_conversation_complete"
    CONVERSATION_ERROR = "ai_conversation_error"


class Severity(StrEnum):
    ERROR = "error"
    WARN = "warn"
    INFO = "info"


@dataclass(frozen=True, slots=True)
class Notice(Wire):
    kind: str  # a topic, or "test"
    title: str
    text: str
    severity: Severity = Severity.INFO
    service: str | None = None  # the unit's label
    id: str | None = None  # the unit's id
    seq: int | None = None  # of the first error line
    count: int | None = None  # error lines, setbacks, or the services in a summary
    conversation_id: str | None = None

    def payload(self) -> dict[str, Any]:
        fields = self.to_json().items()
        optional = ("seq", "count", "conversationId")
        return {k: v for k, v in fields if v is not None or k not in optional}


TEST_NOTICE = Notice("test", "A test from runeya", "Notifications reach this channel.")
