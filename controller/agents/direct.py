"""Taking a paired agent's vitals from a command, with no controller."""

import asyncio

from ...core.channel import ChannelClosed
from ...core.clock import epoch_us
from ...core.control import PULSE_CALL, Pulse
from .dialing import Endpoint, dial
from .vitals import Vitals

_ANSWER_SECONDS = 10


async def take_vitals(endpoint: Endpoint, stack_id: str) -> Vitals:
    """Proves the passphrase both ways, and measures latency and the agent's clock."""
    vitals = Vitals()
    async with dial(endpoint, PULSE_CALL, stack_id) as channel:
        asked_at = epoch_us()
        await channel.send({})
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                vitals.take(Pulse.from_json(await channel.receive()), asked_at, epoch_us())
        except TimeoutError:
            raise ChannelClosed from None
    return vitals
