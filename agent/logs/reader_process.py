"""Queries run in a process of their own, so that no search can stall supervision."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

from ...core.logs.query import LogQuery
from ...core.process.daemon import bare_environment, python_command


async def read_in_process(folder: Path, query: LogQuery) -> AsyncGenerator[bytes, None]:
    """The packed answer, as it comes. Closing the generator ends the process."""
    process = await asyncio.create_subprocess_exec(
        *python_command(str(__package__)),
        str(folder),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env=bare_environment(),
        limit=2**19,
    )
    assert process.stdin and process.stdout
    try:
        process.stdin.write(query.dumps().encode() + b"\n")
        while data := await process.stdout.read(2**19):
            yield data
    finally:
        process.stdin.close()
        if not process.stdout.at_eof():
            with suppress(ProcessLookupError):
                process.kill()
        await process.stdout.read()  # or else the pipe stays open, and `wait` never returns
        await process.wait()
