"""The processes that run tool calls. One is kept loaded, so that a call waits for no imports."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar

import anyio
import anyio.lowlevel
import psutil

from ...core import version
from ...core.errors import RuneyaError
from ...core.process.daemon import python_command
from .answers import Answer, Setting
from .tools import Effect, Tool

Result = TypeVar("Result")

_LONGEST_LINE = 2**20
_MOST_IDLE_BYTES = 100 * 2**20


class _Worker(NamedTuple):
    process: asyncio.subprocess.Process
    installed_at: int  # a worker from before an upgrade would replace the newer controller


class Workers:
    def __init__(self) -> None:
        self._spare: _Worker | None = None
        self._keeping = False

    async def keep_spare(self) -> None:
        """Have a worker ready from now until `close`."""
        self._keeping = True
        await self._replace_spare()

    async def close(self) -> None:
        spare, self._spare, self._keeping = self._spare, None, False
        if spare:
            with suppress(ProcessLookupError):
                spare.process.kill()  # it may still be loading
            await _end(spare)

    async def run(self, tool: Tool, setting: Setting, given: Any) -> Answer:
        job = {"tool": tool.name, "setting": setting.to_json(), "arguments": asdict(given)}
        worker, said = await shielded(self._take()), b""
        stdin, stdout = worker.process.stdin, worker.process.stdout
        assert stdin and stdout
        try:
            await anyio.lowlevel.checkpoint()  # what was cancelled by now must not begin
            stdin.write(json.dumps(job).encode() + b"\n")
            said = await stdout.readline()
        finally:
            unchanged = said.endswith(b"\n") and tool.effect is Effect.READS
            if unchanged and self._keeping and not self._spare and _is_fit(worker):
                self._spare = worker
            else:
                await _end(worker)
                await shielded(self._replace_spare())
        if not said.endswith(b"\n"):
            raise RuneyaError(
                f"The tool ended with no answer (exit code {worker.process.returncode}).",
                "Call status to see whether it took effect. The server's stderr may tell more.",
            )
        return Answer.loads(said)

    async def _take(self) -> _Worker:
        spare, self._spare = self._spare, None
        if spare and _is_fit(spare):
            return spare
        if spare:
            await _end(spare)
        return await _start()

    async def _replace_spare(self) -> None:
        if self._keeping and not self._spare:
            with suppress(OSError):  # the next call tries again, and reports it
                worker = await _start()
                if self._keeping and not self._spare:
                    self._spare = worker
                else:
                    await _end(worker)


async def shielded(work: Awaitable[Result]) -> Result:
    """The SDK cancels through anyio, which would interrupt every await of a clean-up too."""
    with anyio.CancelScope(shield=True):
        return await work
    raise AssertionError("nobody can cancel this scope")


async def _start() -> _Worker:
    python, *words = python_command(f"{__package__}.worker")
    installed_at = _installed_at()
    process = await asyncio.create_subprocess_exec(
        *(python, *["-E"] * sys.flags.ignore_environment, *words),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        limit=_LONGEST_LINE,
        start_new_session=True,  # a Ctrl-C at the client's terminal is not meant for it
    )
    return _Worker(process, installed_at)


async def _end(worker: _Worker) -> None:
    assert worker.process.stdin
    worker.process.stdin.close()
    await shielded(worker.process.communicate())


def _is_fit(worker: _Worker) -> bool:
    """Tell whether it lives, runs the installed code, and has not grown large."""
    with suppress(psutil.Error, OSError):
        resident = psutil.Process(worker.process.pid).memory_info().rss
        return 0 < resident < _MOST_IDLE_BYTES and worker.installed_at == _installed_at()
    return False


def _installed_at() -> int:
    return os.stat(version.__file__).st_ctime_ns
