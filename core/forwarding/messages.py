"""What is said about ports on a forwarding channel, beside the connections themselves."""

from dataclasses import dataclass

from ..protocol.wire import Wire


@dataclass(frozen=True, slots=True)
class PortRequest(Wire):
    """Controller to agent. Each gets one answer, in order."""

    listen: tuple[int, ...] | None = None  # on these and no others; None changes nothing
    reserve: tuple[int, ...] | None = None  # what the stack will need, to keep other stacks off
    probe: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class PortAnswer(Wire):
    network: str  # equal for two agents that share their ports
    listening: tuple[int, ...] = ()
    taken: tuple[int, ...] = ()  # of those probed, and not by the stack's own forwards
