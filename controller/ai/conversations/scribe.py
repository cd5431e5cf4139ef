"""Turning the events of one call of a tool into masked messages."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ....core.conversation import Action, ContextUsage, Message, MessageType, Speaker, Tool
from ....core.logs.live_masking import LiveMasker
from ....core.logs.masking import Masker
from ..tools.stream import ActionBegan, ActionEnded, Began, Remark, TextPiece, TextWhole, ToolEvent
from .live import new_message

_LONGEST_INPUT, _LONGEST_OUTPUT = 2_000, 8_000


class Scribe:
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
            case Remark(text):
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
