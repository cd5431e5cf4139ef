"""The sync call: takes a controller's changes into a workdir."""

import asyncio
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from ...core.concurrency import race
from ...core.errors import RuneyaError
from ...core.files import try_lock
from ...core.protocol.channel import Channel
from ...core.protocol.sync import SyncReady, SyncRequest, SyncResult
from ..supervision.hosted_stack import HostedStack
from .copy import Copy

_MANIFEST_PIECE = 10_000
Result = TypeVar("Result")


class Receiver:
    def __init__(self) -> None:
        self._latest: dict[HostedStack, asyncio.Event] = {}
        self._turns: dict[HostedStack, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def serve(self, stack: HostedStack, channel: Channel, params: Any) -> None:
        if earlier := self._latest.get(stack):
            earlier.set()  # a controller that died unnoticed
        replaced = self._latest[stack] = asyncio.Event()
        request = SyncRequest.from_json(params)
        workdir = Path(os.path.realpath(stack.workdir(request.workdir)))
        ready = _compare_places(request, workdir, stack.state_folder)
        if ready.in_place:
            await channel.send(ready)
            return
        try:
            async with self._turns[stack]:
                with _alone_in(workdir):
                    await race(_receive(channel, ready, stack.state_folder), replaced.wait())
        except OSError as error:
            raise RuneyaError(
                f"The agent can't write to {error.filename or workdir}: {error.strerror}.",
                "Fix that on its machine, or give the agent another workdir.",
            ) from None


@contextmanager
def _alone_in(workdir: Path) -> Iterator[None]:
    """Two checkouts in one folder would run each other's code. The lock holds across agents."""
    workdir.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(workdir, os.O_RDONLY)
    try:
        with suppress(OSError):  # a file system without locks
            if not try_lock(descriptor):
                raise RuneyaError(
                    f"Another checkout keeps its files in {workdir}.",
                    "Take that one down, or choose another folder: "
                    "runeya agent set NAME --workdir DIR",
                )
        yield
    finally:
        os.close(descriptor)


async def _receive(channel: Channel, ready: SyncReady, state_folder: Path) -> None:
    thread = ThreadPoolExecutor(1, "sync")  # one, so that closing waits for the batch in hand

    def aside(work: Callable[..., Result], *arguments: Any) -> asyncio.Future[Result]:
        return asyncio.wrap_future(thread.submit(work, *arguments))

    made: list[Copy] = []
    try:
        await aside(lambda: made.append(Copy(Path(ready.workdir), state_folder)))
        (copy,) = made
        entries = iter((await aside(copy.manifest)).items())
        while piece := dict(islice(entries, _MANIFEST_PIECE)):
            await channel.send(json.dumps(piece).encode())
        await channel.send(ready)
        while True:
            if isinstance(message := await channel.receive_any(), bytes):
                await aside(copy.apply, message)
            else:
                problems, copy.problems = copy.problems, {}
                await channel.send(SyncResult(problems))
    finally:
        closing = aside(lambda: made and made[0].close())
        thread.shutdown(wait=False)
        await asyncio.shield(closing)


def _compare_places(request: SyncRequest, workdir: Path, state_folder: Path) -> SyncReady:
    """An agent on the controller's machine, or on its file system, must not sync onto the root."""
    if os.path.exists(workdir / request.marker):
        return SyncReady(str(workdir), in_place=True)
    root = Path(request.root)
    if not os.path.exists(root / request.marker):
        return SyncReady(str(workdir))
    if root.is_relative_to(workdir):
        raise RuneyaError(
            f"The workdir {workdir} holds the root {root}, so sync could overwrite the originals.",
            "Give the agent a workdir that is the root itself, or apart from it.",
        )
    home = state_folder.parents[2]  # of HOME/stacks/ID/state; it has the agent's keys
    inside = [each for each in (workdir, state_folder, home) if root in each.parents]
    return SyncReady(str(workdir), own_folders=tuple(str(p.relative_to(root)) for p in inside))
