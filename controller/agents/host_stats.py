"""What an agent's answers tell about its machine, its distance and its clock."""

from dataclasses import dataclass

from ...core.protocol.control import HostStats


@dataclass
class AgentStats:
    pulse: HostStats | None = None
    latency_ms: float | None = None
    clock_offset_us: int = 0  # the agent's clock minus ours
    seen_at: int | None = None  # epoch ms

    def take(self, pulse: HostStats, asked_at_us: int, answered_at_us: int) -> None:
        """The agent read its clock between these two moments of ours.

        The offset moves only as far as that forces it to. So it stays 0 between clocks that agree,
        a slow answer does not disturb it, and a clock that is set anew is followed at once.
        """
        least, most = pulse.clock_us - answered_at_us, pulse.clock_us - asked_at_us
        self.clock_offset_us = max(least, min(self.clock_offset_us, most))
        self.latency_ms = round(max(answered_at_us - asked_at_us, 0) / 1000, 2)
        self.pulse, self.seen_at = pulse, answered_at_us // 1000
