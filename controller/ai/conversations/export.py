"""A conversation as JSON Lines."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime

from ....core.protocol.conversation import MessageType, Transcript

_LAST_MS = 253_402_300_799_000  # the year 9999
_DETAILS = ("model", "speaker", "action", "failed", "attachments")
_ROLES = {MessageType.USER: "user", MessageType.ASSISTANT: "assistant", MessageType.TOOL: "tool"}


def json_lines(transcript: Transcript) -> Iterator[str]:
    parent = None
    for message in transcript.messages:
        moment = datetime.fromtimestamp(min(max(message.timestamp, 0), _LAST_MS) / 1000, UTC)
        details = message.to_json()
        said = {"role": _ROLES.get(message.type, "system"), "content": message.text}
        said |= {k: details[k] for k in _DETAILS if details[k]}
        line = {
            "type": message.type,
            "message": said,
            "uuid": message.uuid,
            "parentUuid": parent,
            "timestamp": moment.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "provider": message.provider or transcript.conversation.tool,
        }
        yield json.dumps(line) + "\n"
        parent = message.uuid
