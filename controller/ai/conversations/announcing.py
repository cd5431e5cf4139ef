"""Events and notifications about a conversation. They leave the machine, so quote no message."""

from ....core.conversation import ConversationRow, RunStatus
from ...events import EventLog
from ...notifications.notice import Severity, Topic
from ...notifications.notifier import Notifier

_NOTICES = {
    RunStatus.DONE: (Topic.CONVERSATION_COMPLETE, "The AI is done", Severity.INFO),
    RunStatus.FAILED: (Topic.CONVERSATION_ERROR, "The AI failed", Severity.ERROR),
    RunStatus.WAITING: (Topic.SCENARIO_WAITING, "Your answer is needed", Severity.WARN),
}


def record(events: EventLog, kind: str, row: ConversationRow) -> None:
    owners = {"scenarioId": row.scenario_id, "enterpriseId": row.enterprise_id}
    payload = {"conversationId": row.id, "status": row.status}
    events.add(kind, payload | {key: value for key, value in owners.items() if value})


def notify(notifier: Notifier, row: ConversationRow) -> None:
    if row.status in _NOTICES:
        topic, words, severity = _NOTICES[row.status]
        title = f"{words}: {row.neutral_title or row.title}"
        text = f"See it with: runeya conversation show {row.id}"
        notifier.notify(topic, title, text, severity=severity, conversation_id=row.id)
