"""What each tool takes. The metadata is both the schema that a model reads and the validation."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...controller.state.models.memory import LONGEST_FACT
from ...core.protocol.wire import Wire

_NAMES = "Services, groups or projects"
_WHEN = "as in 10m, 2h, 14:05 or 2026-01-31T14:05"
_DEFAULT_TIMEOUT = 50  # some clients give up on a call after a minute


def _about(description: str, **limits: object) -> dict[str, Any]:
    return {"description": description, **limits}


def _limit(most: int, what: str) -> dict[str, Any]:
    return _about(f"At most this many {what}.", ge=1, le=most)


_ANY_NAMES = _about(f"{_NAMES}. Default: all.")
_TIMEOUT = _about("Seconds to wait.", ge=0, le=600)


@dataclass(frozen=True)
class StatusArguments(Wire):
    services: list[str] = field(default_factory=list, metadata=_ANY_NAMES)
    offset: int = field(default=0, metadata=_about("Skip this many, for the next page.", ge=0))


@dataclass(frozen=True)
class LogArguments(Wire):
    services: list[str] = field(default_factory=list, metadata=_ANY_NAMES)
    text: str = field(default="", metadata=_about("Lines that contain this.", max_length=1000))
    regex: str = field(default="", metadata=_about("Lines that match this.", max_length=1000))
    exclude: str = field(default="", metadata=_about("Not those that match this.", max_length=1000))
    ignore_case: bool = True
    level: Literal["trace", "debug", "info", "warn", "error", "fatal"] | None = field(
        default=None, metadata=_about("That level or worse.")
    )
    where: list[str] = field(
        default_factory=list,
        metadata=_about("Conditions on parsed fields, as in status=500 or took>=2.", max_length=20),
    )
    trace: str = field(default="", metadata=_about("Lines with this trace id.", max_length=100))
    since: str = field(default="", metadata=_about(f"From then on, {_WHEN}."))
    until: str = field(default="", metadata=_about("Up to then."))
    before: int | None = field(
        default=None, metadata=_about("Lines before this #number. Needs one service.", ge=1)
    )
    context: int = field(default=0, metadata=_about("Lines around each match.", ge=0, le=10))
    limit: int = field(default=50, metadata=_limit(200, "matches, the newest"))
    width: int = field(
        default=400, metadata=_about("Cut lines to this many characters.", ge=40, le=10_000)
    )


@dataclass(frozen=True)
class WhyArguments(Wire):
    service: str = field(metadata=_about("A service's name.", min_length=1, max_length=300))


@dataclass(frozen=True)
class TraceArguments(Wire):
    id: str = field(default="", metadata=_about("One trace to show in full.", max_length=100))
    services: list[str] = field(default_factory=list, metadata=_ANY_NAMES)
    errors: bool = field(default=False, metadata=_about("Failed ones, with the first in full."))
    slower_than: float = field(default=0, metadata=_about("Milliseconds.", ge=0, le=10**9))
    slowest: bool = field(default=False, metadata=_about("The slowest first."))
    limit: int = field(default=10, metadata=_limit(50, "traces"))


@dataclass(frozen=True)
class EventArguments(Wire):
    services: list[str] = field(default_factory=list, metadata=_ANY_NAMES)
    type: str = field(
        default="", metadata=_about("Only types that contain this, as in health or mcp.")
    )
    since: str = field(default="", metadata=_about(f"From then on, {_WHEN}."))
    before: int | None = field(default=None, metadata=_about("Events before this #number.", ge=1))
    limit: int = field(default=40, metadata=_limit(200, "events, the newest"))


@dataclass(frozen=True)
class WaitArguments(Wire):
    services: list[str] = field(default_factory=list, metadata=_ANY_NAMES)
    timeout: float = field(default=_DEFAULT_TIMEOUT, metadata=_TIMEOUT)


# For these two, the names are required: leaving them out by mistake must not hit the whole stack.
@dataclass(frozen=True)
class StartArguments(Wire):
    services: list[str] = field(metadata=_about(f"{_NAMES}; [] for the whole stack."))
    timeout: float = field(default=_DEFAULT_TIMEOUT, metadata=_TIMEOUT)


@dataclass(frozen=True)
class SuperviseArguments(Wire):
    name: str = field(metadata=_about("The service's name.", min_length=1, max_length=128))
    command: str = field(metadata=_about("A command line, as for a shell.", min_length=1))
    cwd: str = field(default=".", metadata=_about("Its folder, relative to the stack's root."))
    port: int | None = field(
        default=None,
        metadata=_about("Ready once it listens here. 0 picks one, passed as PORT.", ge=0, le=65535),
    )
    keep: bool = field(default=False, metadata=_about("Keep it after the stack is taken down."))
    timeout: float = field(default=_DEFAULT_TIMEOUT, metadata=_TIMEOUT)


@dataclass(frozen=True)
class StopArguments(Wire):
    services: list[str] = field(metadata=_about(f"{_NAMES}; [] for the whole stack."))
    kill: bool = field(default=False, metadata=_about("Send SIGKILL at once."))


@dataclass(frozen=True)
class RememberArguments(Wire):
    content: str = field(
        metadata=_about(f"One fact that stands alone, in at most {LONGEST_FACT} characters.")
    )
    source: str = field(default="", metadata=_about("Where it comes from, as in 'the log of api'."))
    confidence: float = field(
        default=0.7, metadata=_about("1 if the user said so, 0.5 for a guess.", ge=0, le=1)
    )


@dataclass(frozen=True)
class RecallArguments(Wire):
    query: str = field(
        default="", metadata=_about("Keywords, such as names. Default: the surest recent facts.")
    )
    limit: int = field(default=8, metadata=_limit(50, "facts"))


@dataclass(frozen=True)
class ForgetArguments(Wire):
    id: str = field(metadata=_about("As recall shows it."))
