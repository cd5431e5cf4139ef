"""Finding out whether parsers load, before any line depends on them."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ...core.protocol.spec import ParserSource
from .process import WorkerProcess
from .protocol import Lines, Outcome, Request


@dataclass(frozen=True, slots=True)
class ParserFault:
    message: str
    line: int | None = None  # of the code, from 1


def check_parsers(sources: Sequence[ParserSource]) -> dict[str, ParserFault]:
    """The faults, by parser id. Blocks. Raises a `RuneyaError` if V8 itself can't be run."""
    if not sources:
        return {}
    with ThreadPoolExecutor(1) as thread:  # the caller's may have a running loop
        return thread.submit(lambda: asyncio.run(find_faults(sources))).result()


async def find_faults(sources: Sequence[ParserSource]) -> dict[str, ParserFault]:
    faults: dict[str, ParserFault] = {}
    worker = WorkerProcess()
    try:
        for isolate, source in enumerate(sources):
            request = Request(isolate, source.code, source.version, drop=[isolate - 1])
            reply, _ = await worker.ask(request, Lines())
            if reply.outcome == Outcome.UNUSABLE:
                faults[source.id] = ParserFault(reply.message, reply.line)
            elif reply.outcome == Outcome.STRIKE:
                faults[source.id] = ParserFault(f"While loading, the code {reply.message}")
    finally:
        await worker.stop()
    return faults
