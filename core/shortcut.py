"""A service's shortcut: a one-off command in its folder and environment."""

from dataclasses import dataclass, field

from .spec import ProcessSpec
from .wire import Wire


@dataclass(frozen=True, slots=True)
class ShortcutRun(Wire):
    label: str
    spec: ProcessSpec
    argv: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True, slots=True)
class ShortcutResult(Wire):
    exit_code: int | None  # None if it was ended from outside; 128 and up for a signal
    output: str  # its last lines, masked
