"""A service's shortcut: a one-off command in its folder and environment."""

from dataclasses import dataclass, field

from .spec import ProcessSpec
from .wire import Wire

STREAM_SHORTCUT_CALL = "stream-shortcut"


@dataclass(frozen=True, slots=True)
class ShortcutRun(Wire):
    label: str
    spec: ProcessSpec
    argv: tuple[str, ...] = field(repr=False)
    inherit: dict[str, str] | None = field(default=None, repr=False)  # or else the service's


@dataclass(frozen=True, slots=True)
class ShortcutRequest(Wire):
    inherit: dict[str, str] | None = field(default=None, repr=False)  # the caller's variables


@dataclass(frozen=True, slots=True)
class ShortcutEnd(Wire):
    exit_code: int | None
    idle: bool  # nothing else needs the daemons


@dataclass(frozen=True, slots=True)
class ShortcutResult(Wire):
    exit_code: int | None  # None if it was ended from outside; 128 and up for a signal
    output: str  # its last lines, masked
