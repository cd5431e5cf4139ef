"""What a tool is asked, and the one stream of events that either tool's answer becomes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ....core.errors import RuneyaError
from ....core.protocol.conversation import ContextUsage, Effort, Tool

MCP_NAME = "runeya"
EFFORTS = {Effort.LOW: "low", Effort.NORMAL: "medium", Effort.HIGH: "high"}
# What reading an event raises when a field is missing, or of a type or size that we don't expect.
UNKNOWN_SHAPE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True, slots=True)
class McpServer:
    command: str
    args: Sequence[str]
    env: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Request:
    tool: Tool
    program: str
    prompt: str
    cwd: Path
    environment: Mapping[str, str] = field(repr=False)
    instructions: str = ""
    model: str | None = None
    effort: Effort | None = None
    resume: str | None = None  # the tool's own id of a session
    allow_changes: bool = False
    bare: bool = False  # only text is wanted: no actions, and no session to keep
    mcp: McpServer | None = None
    unreadable: Sequence[Path] = ()
    images: Sequence[tuple[str, bytes]] = field(default=(), repr=False)  # by media type


@dataclass(frozen=True, slots=True)
class Began:
    session: str
    model: str | None = None


@dataclass(frozen=True, slots=True)
class TextPiece:
    text: str


@dataclass(frozen=True, slots=True)
class TextWhole:
    """Ends a message, and repeats its pieces if there were any."""

    text: str


@dataclass(frozen=True, slots=True)
class ActionBegan:
    id: str
    name: str
    input: str


@dataclass(frozen=True, slots=True)
class ActionEnded:
    id: str
    output: str
    failed: bool


@dataclass(frozen=True, slots=True)
class ToolNotice:
    text: str
    stalled: bool = False  # the tool would wait for ever


ToolEvent = Began | TextPiece | TextWhole | ActionBegan | ActionEnded | ToolNotice | ContextUsage


class ToolFailed(RuneyaError):
    """The tool gave no answer."""


class SessionLost(ToolFailed):
    """The tool can't resume the session."""


class Driver(Protocol):
    """One invocation of a tool."""

    failure: str | None  # what the tool said went wrong
    succeeded: bool

    def argv(self) -> list[str]: ...

    def environment(self) -> dict[str, str]: ...

    def input(self) -> str: ...

    def read(self, event: dict[str, Any]) -> Iterator[ToolEvent]: ...

    def usage(self) -> ContextUsage | None:
        """Asked at the end. It may block."""
        ...


def text_of(content: Any) -> str:
    """A result as either tool spells it: a string, or blocks of which some are text."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content") or content.get("message"))
    return content if isinstance(content, str) else ""
