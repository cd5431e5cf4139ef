"""What the rules may look at, and what they conclude."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from shlex import quote
from typing import NamedTuple

from ....core.protocol.unit import LOCAL_AGENT, Unit
from .answer import Fault
from .runs import Trouble


class Holder(NamedTuple):
    """Whoever listens on a port."""

    name: str | None = None  # None where we may not look
    pid: int | None = None
    service: str | None = None  # of this stack
    checkout: str | None = None  # whose stack it belongs to

    def __str__(self) -> str:
        if self.service:
            return f"the service {self.service} (pid {self.pid})"
        if not self.name:
            return "a program that we may not inspect"
        of = f", of the stack in {self.checkout}" if self.checkout else ""
        return f"{self.name} (pid {self.pid}){of}"

    @property
    def remedy(self) -> str:
        if self.service:
            return f"run: runeya stop {quote(self.service)}"
        if self.checkout:
            return f"run: runeya ls --stop {quote(self.checkout)}"
        return f"end it, if you don't need it: kill {self.pid}" if self.pid else "stop that program"


class Sibling(NamedTuple):
    unit: Unit
    state: str  # completes "It ..."
    ready: bool = False
    needed: bool = False  # by the service in question, however indirectly
    mentioned: bool = False  # its port is in that one's command or variables


@dataclass(frozen=True)
class Evidence:
    unit: Unit
    trouble: Trouble
    lines: Sequence[str] = ()
    argv: Sequence[str] = ()
    siblings: Sequence[Sibling] = ()
    listening: Sequence[int] = ()  # where its own processes do
    holder: Callable[[int], Holder | None] = field(default=lambda _: None)

    @property
    def name(self) -> str:
        """As it is typed in a shell."""
        return quote(self.unit.label)

    @property
    def is_local(self) -> bool:
        return self.unit.agent == LOCAL_AGENT

    @property
    def place(self) -> str:
        return self.unit.cwd if self.is_local else f"its folder on {self.unit.agent}"


class Finding(NamedTuple):
    cause: Fault | None
    explanation: str | None
    fix: str | None
    line: int | None = None  # the index of the line that told
    suspect: str | None = None  # the id of a unit that may be the deeper cause
