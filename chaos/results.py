"""What one stack's process hands back."""

from dataclasses import dataclass, field
from enum import StrEnum


class Invariant(StrEnum):
    PROCESSES = "no duplicate or orphan process"
    SECRETS = "no secret on disk"
    GIT = "git add -A stages nothing private"
    SAVES = "no editor's save is lost"
    TIMES = "recovery takes no longer than documented"
    STATE = "no unreadable state"
    STATUS = "status matches reality"
    LINES = "no line lost or repeated without a notice"
    DAEMONS = "no traceback from a daemon"
    COMMANDS = "no command hangs or crashes"
    RECOVERY = "commands work again once the faults are over"
    FLATNESS = "memory and descriptors stay flat"


@dataclass(frozen=True, slots=True)
class Violation:
    invariant: Invariant
    step: int
    evidence: str


@dataclass(frozen=True, slots=True)
class Sample:
    restarts: int
    daemon: str
    kibibytes: int
    descriptors: int


@dataclass(frozen=True, slots=True)
class Results:
    violations: tuple[Violation, ...] = ()
    faults: dict[str, int] = field(default_factory=dict)  # that hit something, by kind
    counts: dict[str, int] = field(default_factory=dict)
    samples: tuple[Sample, ...] = ()
