"""What can be chosen for an AI run. The state files need this, and none of the messages."""

from enum import StrEnum

DEFAULT_STEPS = 100
MOST_STEPS = 1000


class Tool(StrEnum):
    CLAUDE = "claude-code"
    CODEX = "codex"

    @property
    def program(self) -> str:
        return "claude" if self is Tool.CLAUDE else "codex"


class Effort(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"
