"""What a tool works with, and how its answer is kept small and free of secrets."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...core.errors import RuneyaError
from ...core.logs.ansi import strip_text_escapes
from ...core.logs.masking import Masker
from ...core.paths import DataDir
from ...core.protocol.wire import Wire

LONGEST_ANSWER = 20_000
ROOM = 16_000  # for a list, so that the notes around it fit too
STACK_IS_DOWN = "The stack is down: no service is running here."


@dataclass(frozen=True)
class Setting(Wire):
    """The checkout as one call finds it."""

    folder: str
    conversation_id: str | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)
    names: tuple[str, ...] = ()

    @cached_property
    def data(self) -> DataDir:
        return DataDir(Path(self.folder))

    def mask(self, text: str) -> str:
        """Always before `clip`, which could leave half of a secret."""
        return self._masker.mask_text(text)

    def mask_around_names(self, text: str) -> str:
        """For our own sentences: a password of "postgres" must not hide the service postgres."""
        return self._masker_around_names.mask_text(text)

    @cached_property
    def _masker(self) -> Masker:
        return Masker(self.secrets)

    @cached_property
    def _masker_around_names(self) -> Masker:
        return Masker(s for s in self.secrets if not any(s in name for name in self.names))


@dataclass(frozen=True)
class Answer(Wire):
    text: str
    error: str | None = None  # in a line, for the event log

    @classmethod
    def of_error(cls, error: RuneyaError, setting: Setting, evidence: str = "") -> "Answer":
        message = clip(setting.mask_around_names(error.message), 2000)
        fix = error.fix and f"Fix: {clip(setting.mask_around_names(error.fix), 1000)}"
        return cls(paragraphs(f"Error: {message}", fix, evidence), clip(flat(message), 300))


class Failure(Exception):
    """An error, with what a model needs in order to act on it."""

    def __init__(self, error: RuneyaError, evidence: str) -> None:
        super().__init__(error.message)
        self.error = error
        self.evidence = evidence


def clip(text: str, most: int, start: int = 0) -> str:
    head = f"[{start:,} characters cut]…" if start else ""
    rest = len(text) - start - most
    return head + text[start : start + most] + (f"…[{rest:,} more characters]" if rest > 0 else "")


def flat(text: str) -> str:
    """On one line, so that no text can pose as another row."""
    return "".join(c if c.isprintable() else " " for c in strip_text_escapes(text))


def fitting(lines: Iterable[str], room: int = ROOM) -> list[str]:
    """The first of them, as many as there is room for."""
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def paragraphs(*parts: str | bool | None) -> str:
    return "\n".join(part for part in parts if isinstance(part, str) and part)


def moment(ts: int) -> str:
    """Local time, in a form that `since` and `until` take."""
    then = time.localtime(ts / 1000)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%FT%H:%M:%S", then)
