"""Containers whose supervisors were lost, when the keeper and the agent died together."""

import asyncio
from collections.abc import Iterable

from ...core.logs.levels import Level
from ...core.protocol.spec import StopPolicy
from ..logs.pipeline import LogPipeline
from ..supervision.spawner import Spawner
from .container import Container
from .notes import Note

_STOP = StopPolicy(timeout_ms=5000)  # as for the processes that they left


async def halt(notes: Iterable[Note], spawner: Spawner) -> None:
    """Stop them. Their output stays with the engine until a controller has sent the secrets."""
    await asyncio.gather(*(Container(note, spawner, None).halt(_STOP) for note in notes))


async def remove(note: Note, spawner: Spawner, log: LogPipeline, can_mask: bool = True) -> None:
    gone = await Container(note, spawner, log if can_mask else None).end(_STOP, kill=False)
    if not can_mask:
        log.say("the keeper and the agent died, so the last lines may be missing", Level.WARN)
    if not gone.problem:
        spawner.containers.remove(note.key)
    await log.drain()
