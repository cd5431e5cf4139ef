"""What the controller, the CLI and the dashboard say about AI conversations."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .ai_choices import DEFAULT_STEPS as DEFAULT_STEPS
from .ai_choices import MOST_STEPS as MOST_STEPS
from .ai_choices import Effort as Effort
from .ai_choices import Tool as Tool
from .wire import Wire

DEFAULT_TIMEOUT = 1800.0
LONGEST_TITLE = 200
DEFAULT_MODEL = "default"  # names the tool's own choice, whatever was used before


class RunStatus(StrEnum):
    """Of a conversation's latest run."""

    IDLE = "idle"  # there was none yet
    RUNNING = "running"
    WAITING = "waiting"  # for the user's answer; nothing runs meanwhile
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # the controller ended first


class MessageType(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"  # something that the AI did; the text is what came of it
    CONTEXT = "context"  # what the conversation is about, which nobody vouches for
    SUMMARY = "summary"  # stands for the messages up to `covers`
    QUESTION = "question"  # to the user
    NOTICE = "notice"
    ERROR = "error"


@dataclass(frozen=True, slots=True)
class Speaker(Wire):
    """The scenario's node or the enterprise's person that a message belongs to."""

    id: str
    label: str


@dataclass(frozen=True, slots=True)
class Action(Wire):
    name: str
    input: str


@dataclass(frozen=True, slots=True)
class Choice(Wire):
    id: str
    label: str


@dataclass(frozen=True, slots=True)
class Upload(Wire):
    name: str
    data: str = field(repr=False)  # in base64


@dataclass(frozen=True, slots=True)
class Attachment(Wire):
    id: str  # the SHA-256 of its content, once masked
    name: str
    media_type: str
    size: int


@dataclass(frozen=True, slots=True)
class Message(Wire):
    uuid: str
    type: MessageType
    text: str
    timestamp: int = 0  # epoch ms
    provider: Tool | None = None
    model: str | None = None
    speaker: Speaker | None = None
    action: Action | None = None
    choices: tuple[Choice, ...] = ()
    covers: str | None = None
    partial: bool = False  # it may still change; any other message never does
    failed: bool = False  # an action that went wrong, or anything that was cut off
    design: dict[str, Any] | None = None  # on a run's first message, the scenario that it follows
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, slots=True)
class ContextUsage(Wire):
    input_tokens: int = 0
    context_window: int = 0  # 0 if the tool does not say


@dataclass(frozen=True, slots=True)
class RunProgress(Wire):
    """Where a run stands, by the ids of nodes, edges or people. It is stored unencrypted."""

    path: tuple[str, ...] = ()  # in the order in which they were reached
    edges: tuple[str, ...] = ()
    working: tuple[str, ...] = ()
    finished: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    counts: dict[str, int] = field(default_factory=dict)  # such as steps made and allowed


@dataclass(frozen=True, slots=True)
class ConversationRow(Wire):
    id: str
    title: str = ""
    status: RunStatus = RunStatus.IDLE
    tool: Tool | None = None
    model: str | None = None
    effort: Effort | None = None
    allow_changes: bool = False  # in its latest run
    context_usage: ContextUsage | None = None
    progress: RunProgress | None = None
    scenario_id: str | None = None
    enterprise_id: str | None = None
    is_cli: bool = False
    archived: bool = False
    created_at: int = 0
    updated_at: int = 0
    message_count: int = 0
    problem: str | None = None  # why its messages can't be read
    match: str | None = None  # in a search, the text around what was found
    neutral_title: str | None = None  # until a title is chosen, what goes unencrypted in its place


@dataclass(frozen=True, slots=True)
class Transcript(Wire):
    conversation: ConversationRow
    messages: tuple[Message, ...] = ()


@dataclass(frozen=True)
class RunRequest(Wire):
    """How to run. The tool, model and effort default to those of the conversation's last run."""

    tool: Tool | None = None
    model: str | None = None
    effort: Effort | None = None
    allow_changes: bool = False
    timeout: float | None = None  # seconds
    inherit: dict[str, str] | None = field(default=None, repr=False)  # else the controller's


@dataclass(frozen=True)
class Turn(RunRequest):
    text: str = ""
    attachments: tuple[Upload, ...] = ()


@dataclass(frozen=True)
class About(Wire):
    service: str
    seq: int | None = None  # a line of its log


@dataclass(frozen=True)
class Opening(Wire):
    title: str = ""
    about: About | None = None
    is_cli: bool = False
    message: Turn | None = None  # sent at once


@dataclass(frozen=True)
class Started(Wire):
    """Follow from `after` to see just this run."""

    conversation: ConversationRow
    after: str | None = None


@dataclass(frozen=True)
class Cursor(Wire):
    after: str | None = None  # the `cursor` of the last update received


@dataclass(frozen=True, slots=True)
class Delta(Wire):
    uuid: str
    text: str


@dataclass(frozen=True, slots=True)
class ConversationUpdate(Wire):
    """With `keep`, first drop all but that many messages.

    Then each of `messages` replaces the one with its uuid, or else is appended, and each delta
    is added to the text of its message.
    """

    conversation: ConversationRow | None = None  # when it has changed
    keep: int | None = None
    messages: tuple[Message, ...] = ()
    deltas: tuple[Delta, ...] = ()
    cursor: str | None = None


@dataclass(frozen=True, slots=True)
class ToolRow(Wire):
    tool: Tool
    installed: bool
    path: str | None
    install: str  # the command that installs it


@dataclass(frozen=True)
class ScenarioRequest(RunRequest):
    """The tool, model and effort are for the nodes that name none of their own."""

    input: str = ""  # every prompt node is given it
    max_steps: int = DEFAULT_STEPS
    title: str = ""  # by default, the scenario's name and the input's first words
    is_cli: bool = False


@dataclass(frozen=True)
class Answer(Wire):
    answer: str = ""
    choice: int | str | None = None  # a number from 1, an edge's id, or a choice's label
    question: str | None = None  # its uuid, or how that begins; if another is asked by now, 409
    allow_changes: bool | None = None  # from here on; by default, as before
    timeout: float | None = None  # seconds, until the end or the next question
    inherit: dict[str, str] | None = field(default=None, repr=False)  # else the controller's


@dataclass(frozen=True)
class TitleRequest(RunRequest):
    text: str = ""  # a node's prompt, or whatever describes a scenario


@dataclass(frozen=True)
class Title(Wire):
    title: str
