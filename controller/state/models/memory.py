"""What the AI is told and what it remembers: two prompts, and facts about the stack."""

from dataclasses import dataclass
from enum import StrEnum

from ....core.protocol.wire import Wire

MOST_FACTS = 1000
LONGEST_FACT = 1000
LONGEST_SOURCE = 200
LONGEST_PROMPT = 20_000


@dataclass(frozen=True, slots=True)
class Fact(Wire):
    """Times are epoch milliseconds."""

    id: str
    content: str
    source: str
    confidence: float  # from 0 to 1
    created_at: int
    updated_at: int
    last_used_at: int | None = None  # when a model last recalled it


@dataclass(frozen=True, slots=True)
class Remembered(Wire):
    fact: Fact
    merged: bool  # into a fact that said nearly the same


class PromptName(StrEnum):
    PERSONA = "persona"
    HEARTBEAT = "heartbeat"

    @property
    def file(self) -> str:
        return f"{self}.private.md"


@dataclass(frozen=True, slots=True)
class Prompt(Wire):
    name: PromptName
    file: str
    text: str
    default: str
    revision: str
    problem: str | None  # why the file can't be used
