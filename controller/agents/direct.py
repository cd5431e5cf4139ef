"""Taking a paired agent's stats from a command, with no controller."""

import asyncio

from ...core.clock import epoch_us
from ...core.protocol.channel import ChannelClosed
from ...core.protocol.control import PULSE_CALL, HostStats
from .dialing import Endpoint, dial
from .host_stats import AgentStats

_ANSWER_SECONDS = 10


async def take_stats(endpoint: Endpoint, stack_id: str) -> AgentStats:
    """Proves the passphrase both ways, and measures latency and the agent's clock."""
    stats = AgentStats()
    async with dial(endpoint, PULSE_CALL, stack_id) as channel:
        asked_at = epoch_us()
        await channel.send({})
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                stats.take(HostStats.from_json(await channel.receive()), asked_at, epoch_us())
        except TimeoutError:
            raise ChannelClosed from None
    return stats
