"""Calling a tool for this stack: its environment, permissions, persona, MCP server and masking."""

import asyncio
import hashlib
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ....core.errors import BadRequest
from ....core.logs.live_masking import LiveMasker
from ....core.logs.masking import Masker
from ....core.process.environment import inheritable
from ....core.protocol.conversation import (
    DEFAULT_MODEL,
    DEFAULT_TIMEOUT,
    Action,
    ContextUsage,
    ConversationRow,
    Effort,
    Message,
    MessageType,
    RunRequest,
    Speaker,
    Tool,
)
from ...plan.live_state import LiveState
from ..memory.persona import system_prompt
from ..redaction import private_places, secrets_in
from ..tools.conventions import conventions
from ..tools.discovery import find_tool
from ..tools.invocation import invoke, with_instructions
from ..tools.mcp_launch import mcp_launch
from ..tools.stream import (
    ActionBegan,
    ActionEnded,
    Began,
    McpServer,
    Request,
    TextPiece,
    TextWhole,
    ToolEvent,
    ToolFailed,
    ToolNotice,
)
from .live import new_message
from .records import Session

_LONGEST_INPUT, _LONGEST_OUTPUT = 2_000, 8_000


class TranscriptWriter:
    def __init__(
        self,
        put: Callable[[Message], object],
        masker: Callable[[], Masker],
        tool: Tool,
        speaker: Speaker | None,
    ) -> None:
        self.answer = ""  # the last thing that it said
        self.usage: ContextUsage | None = None
        self._put = put
        self._masker = masker
        self._origin: dict[str, Any] = {"provider": tool, "speaker": speaker}
        self._saying: Message | None = None
        self._pieces = LiveMasker()
        self._actions: dict[str, Message] = {}

    def hear(self, event: ToolEvent) -> None:
        match event:
            case Began(model=model):
                self._origin["model"] = model if isinstance(model, str) else None
            case TextPiece(text):
                if safe := self._pieces.feed(text.encode(errors="replace"), self._masker()):
                    so_far = self._saying or self._new(MessageType.ASSISTANT, "", partial=True)
                    self._saying = replace(so_far, text=so_far.text + safe.decode(errors="replace"))
                    self._put(self._saying)
            case TextWhole(text):
                said, self._saying, self._pieces = self._saying, None, LiveMasker()
                if said or text.strip():
                    self.answer = self._masker().mask_text(text)
                    said = said or self._new(MessageType.ASSISTANT, "")
                    self._put(replace(said, text=self.answer, partial=False))
            case ActionBegan(key, name, given):
                action = Action(name, self._clipped(given, _LONGEST_INPUT))
                self._actions[key] = self._new(MessageType.TOOL, "", action=action, partial=True)
                self._put(self._actions[key])
            case ActionEnded(key, output, failed):
                if began := self._actions.pop(key, None):
                    text = self._clipped(output, _LONGEST_OUTPUT)
                    self._put(replace(began, text=text, partial=False, failed=failed))
            case ToolNotice(text):
                self._put(self._new(MessageType.NOTICE, self._clipped(text, _LONGEST_INPUT)))
            case ContextUsage():
                self.usage = event

    def close(self) -> None:
        """What was held back is dropped: it may be the beginning of a secret."""
        for message in filter(None, (self._saying, *self._actions.values())):
            self._put(replace(message, partial=False, failed=True))
        self._saying, self._actions = None, {}

    def _new(self, kind: MessageType, text: str, **details: Any) -> Message:
        return new_message(kind, text, **self._origin, **details)

    def _clipped(self, text: str, limit: int) -> str:
        """Masked first, or the cut could leave half a secret."""
        text = self._masker().mask_text(text)
        more = len(text) - limit
        return f"{text[:limit]}… ({more:,} more characters)" if more > 0 else text


_MODEL = re.compile(r"\w[\w.:/@\[\]-]{0,127}", re.ASCII)
_LONGEST_ERROR = 2_000
_READ_ONLY = (
    "This run is read-only: you can change neither files nor the stack. If a change is needed, "
    "describe it, and say that the user can allow changes."
)
_MAY_CHANGE = "The user allows you to change files and the stack in this run."


@dataclass(frozen=True, slots=True)
class Call:
    """Whatever is left out is the run's."""

    prompt: str
    speaker: Speaker | None = None
    tool: Tool | None = None
    model: str | None = None
    effort: Effort | None = None
    instructions: str = ""  # follow the persona in the system prompt
    session: Session | None = None  # to go on from; `SessionLost` is raised if that fails
    bare: bool = False  # only text: no persona, actions or messages, and no session to resume
    images: Sequence[tuple[str, bytes]] = ()


@dataclass(frozen=True, slots=True)
class Reply:
    text: str  # masked
    session: Session | None
    usage: ContextUsage | None


class Caller:
    """Making one checks the request, and that a tool is installed."""

    def __init__(
        self, state: LiveState, request: RunRequest, before: ConversationRow | None
    ) -> None:
        given = dict(os.environ) if request.inherit is None else request.inherit
        self._state = state
        self._conversation = before and before.id
        self._environment = inheritable(given)
        self._own_secrets = secrets_in(given)
        self._maskers: dict[tuple[str, ...], Masker] = {}
        self.tool, _ = find_tool(self._environment, request.tool, before and before.tool)
        same_tool = before if before and before.tool is self.tool else None
        self.model = _model(request.model, same_tool and same_tool.model)
        self.effort = request.effort or (before and before.effort)
        self.allow_changes = request.allow_changes
        self.timeout = DEFAULT_TIMEOUT if request.timeout is None else request.timeout
        if not (math.isfinite(self.timeout) and self.timeout > 0):
            raise BadRequest("The timeout must be above 0.", "Give seconds.", field="timeout")

    def masker(self) -> Masker:
        secrets = self._state.plan.secrets
        if secrets not in self._maskers:
            self._maskers = {secrets: Masker((*secrets, *self._own_secrets))}
        return self._maskers[secrets]

    def mask(self, text: str) -> str:
        return self.masker().mask_text(text)

    async def call(
        self,
        call: Call,
        put: Callable[[Message], object] = lambda _: None,
        on_session: Callable[[Session], None] = lambda _: None,
    ) -> Reply:
        self._state.refresh()
        request = await asyncio.to_thread(self._request, call)
        digest = hashlib.sha256(request.instructions.encode()).hexdigest()[:16]
        session = call.session if request.resume else None
        if session and request.tool is Tool.CODEX and session.instructions != digest:
            # Codex keeps the instructions that a thread began with.
            prompt = with_instructions(request.instructions, request.prompt)
            request = replace(request, prompt=prompt)
        transcript_writer = TranscriptWriter(put, self.masker, request.tool, call.speaker)

        def hear(event: ToolEvent) -> None:
            nonlocal session
            if isinstance(event, Began) and not call.bare:
                on_session(session := Session(request.tool, event.session, digest))
            transcript_writer.hear(event)

        try:
            await invoke(request, hear)
        except ToolFailed as error:
            raise type(error)(self.mask(error.message)[:_LONGEST_ERROR], error.fix) from None
        finally:
            transcript_writer.close()
        if not transcript_writer.answer.strip():
            name = request.tool.program
            raise ToolFailed(f"{name} ended without an answer.", "Try again, or try another model.")
        return Reply(transcript_writer.answer, session, transcript_writer.usage)

    def _request(self, call: Call) -> Request:
        store = self._state.store
        tool, program = find_tool(self._environment, call.tool or self.tool)
        may_change = self.allow_changes and not call.bare
        parts, mcp = [call.instructions], None
        private = private_places(store.data, self._state.plan.env_files)
        if not call.bare:
            own = conventions(store.data.root, private) if tool is Tool.CLAUDE else ""
            parts = [system_prompt(store), own, *parts, _MAY_CHANGE if may_change else _READ_ONLY]
            mcp = mcp_launch(
                store.data, read_only=not may_change, conversation_id=self._conversation
            )
        return Request(
            tool=tool,
            program=program,
            prompt=self.mask(call.prompt),
            cwd=store.data.root,
            environment=self._environment | {"PWD": str(store.data.root)},
            instructions=self.mask("\n\n".join(filter(None, map(str.strip, parts)))),
            model=_model(call.model, self.model if tool is self.tool else None),
            effort=call.effort or self.effort,
            resume=call.session.id if call.session and call.session.tool is tool else None,
            allow_changes=may_change,
            bare=call.bare,
            mcp=mcp and McpServer(mcp.command, mcp.args, mcp.env),
            unreadable=private,
            images=call.images,
        )


def _model(wanted: str | None, otherwise: str | None) -> str | None:
    if wanted and not _MODEL.fullmatch(wanted):
        raise BadRequest("That is no model's name.", "Give one such as 'sonnet'.", field="model")
    return None if wanted == DEFAULT_MODEL else wanted or otherwise
