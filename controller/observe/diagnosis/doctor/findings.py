"""What a check of the set-up reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from .....core.protocol.wire import Wire

_MOST_NAMED = 5


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True, slots=True)
class Finding(Wire):
    level: Level
    message: str
    fix: str | None = None
    area: str = ""


def ok(message: str) -> Finding:
    return Finding(Level.OK, message)


def warning(message: str, fix: str) -> Finding:
    return Finding(Level.WARNING, message, fix)


def problem(message: str, fix: str) -> Finding:
    return Finding(Level.PROBLEM, message, fix)


def some(names: Iterable[str]) -> str:
    listed = list(dict.fromkeys(names))
    more = f" and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    return ", ".join(listed[:_MOST_NAMED]) + more
