"""Something that pruning removes, or would."""

from dataclasses import dataclass
from enum import StrEnum

from ...core.wire import Wire


class Kind(StrEnum):
    LOGS = "logs"
    TEMPORARY = "temporary"
    BACKUPS = "backups"
    EVENTS = "events"
    HISTORY = "history"


@dataclass(frozen=True, slots=True)
class Removal(Wire):
    kind: Kind
    path: str  # the file or folder that goes, or that something goes from
    bytes: int
    description: str


def older_than(days: float) -> str:
    return f"older than {days:g} day{'' if days == 1 else 's'}"
