"""Keeps one agent's copy of the root current, for as long as one channel lasts."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import NamedTuple

from ....core.backoff import Backoff
from ....core.concurrency import race
from ....core.errors import RuneyaError
from ....core.fswatch.listing import Tree
from ....core.fswatch.watcher import Watcher
from ....core.paths import DataDir
from ....core.protocol.channel import Channel
from ....core.protocol.sync import Manifest, SyncReady, SyncRequest, SyncResult
from .batches import Batches
from .withheld import Withheld

_QUIET_MS, _LONGEST_MS = 25, 200
_RETRY_SECONDS = (1.0, 30.0)

Dial = Callable[[SyncRequest], AbstractAsyncContextManager[Channel]]


class Terms(NamedTuple):
    workdir: str | None
    withheld: Withheld


class Round(NamedTuple):
    changed: int
    problem: RuneyaError | None


async def mirror(
    data: DataDir, dial: Dial, terms: Callable[[], Terms], done: Callable[[Round], None]
) -> None:
    """Calls `done` after each round. Returns when the terms have changed, with nothing sent."""
    agreed = terms()
    async with _opened(data, dial, agreed) as (channel, ready, manifest):
        if ready.in_place:
            done(Round(0, None))
            await asyncio.Event().wait()
        tree = Tree(data.root, lambda p, _: p in ready.own_folders or agreed.withheld.covers(p))
        answers: asyncio.Queue[SyncResult] = asyncio.Queue()

        async def hear() -> None:  # also between rounds, so that a hang-up is noticed at once
            while True:
                answers.put_nowait(SyncResult.from_json(await channel.receive()))

        async def speak(watcher: Watcher) -> None:
            batches, backoff = Batches(tree, manifest), Backoff(*_RETRY_SECONDS)
            due = {*manifest, *await watcher.changes()}
            while terms() == agreed:  # a file may have just become an env file
                await _send(channel, batches.covering(due))
                refused = (await answers.get()).problems
                manifest.update(dict.fromkeys(refused, ("", "")))
                unreadable = {path: str(error.strerror) for path, error in tree.unreadable.items()}
                problem = _explain(unreadable | batches.problems, refused, ready.workdir)
                done(Round(batches.changed, problem))
                # What lay in an unreadable folder may turn out to be gone.
                due = {*refused, *batches.problems, *(manifest if unreadable else ())}
                due |= await _changes(watcher, backoff.delay if problem else None)
                backoff.advance(reset=not problem)

        async with Watcher(tree, _QUIET_MS, _LONGEST_MS) as watcher:
            await race(hear(), speak(watcher))


@asynccontextmanager
async def _opened(
    data: DataDir, dial: Dial, terms: Terms
) -> AsyncIterator[tuple[Channel, SyncReady, Manifest]]:
    marker = data.run / f"sync-{secrets.token_hex(8)}"
    try:
        data.run.mkdir(mode=0o700, exist_ok=True)
        marker.touch()
    except OSError as error:
        raise RuneyaError(f"Can't write to {data.run}: {error.strerror}.") from None
    try:
        request = SyncRequest(str(data.root), str(marker.relative_to(data.root)), terms.workdir)
        async with dial(request) as channel:
            manifest: Manifest = {}
            while isinstance(message := await channel.receive_any(), bytes):
                manifest |= json.loads(message)
            marker.unlink(missing_ok=True)
            yield channel, SyncReady.from_json(message), manifest
    finally:
        marker.unlink(missing_ok=True)


async def _changes(watcher: Watcher, timeout: float | None) -> set[str]:
    if timeout is None:
        return await watcher.changes()
    timer = asyncio.get_running_loop().call_later(timeout, watcher.look_again)
    try:
        return await watcher.changes()
    finally:
        timer.cancel()


async def _send(channel: Channel, batches: Generator[bytes, None, None]) -> None:
    thread = ThreadPoolExecutor(1, "sync")  # one, so that closing waits for the batch in hand
    try:
        while batch := await asyncio.wrap_future(thread.submit(next, batches, b"")):
            await channel.send(batch)
        await channel.send({})
    finally:
        thread.submit(batches.close)
        thread.shutdown(wait=False)


def _explain(here: dict[str, str], there: dict[str, str], workdir: str) -> RuneyaError | None:
    if not (here or there):
        return None
    path, why = min((here or there).items())
    path = path.encode(errors="replace").decode() or "the root"
    others = len(here) + len(there) - 1
    more = f" (and {others} more)" if others else ""
    if here:
        fix = "Make it readable, or add it to .gitignore."
        return RuneyaError(f"Can't read {path}{more}: {why}.", fix)
    fix = "Fix that on the agent's machine, or add the path to .gitignore."
    return RuneyaError(f"The agent can't write {path}{more} in {workdir}: {why}.", fix)
