"""Running an AI tool once, under a reaper that ends it if the controller dies."""

import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ....core.concurrency import within
from ....core.logs.ansi import strip_text_escapes
from ....core.process.daemon import bare_environment
from ....core.protocol.conversation import Tool
from .claude import Claude
from .codex import Codex
from .stream import (
    UNKNOWN_SHAPE,
    Began,
    Driver,
    Request,
    SessionLost,
    ToolEvent,
    ToolFailed,
    ToolNotice,
)

GRACE_SECONDS = 3.0
_LONGEST_LINE = 64 * 2**20
_KEPT_OF_STDERR = 64 * 1024
_REAPER = str(Path(__file__).with_name("reaper.py"))
OFFLINE_SECONDS = 45.0
_LONGEST_ARGUMENT = 30_000  # characters; Linux takes 128 KiB
_STDERR_LINES = 6
_LOGGED_OUT = re.compile(r"not logged in|/login|\b401\b|unauthorized|authenticat", re.IGNORECASE)
_NO_SESSION = re.compile(r"no conversation found|no rollout found", re.IGNORECASE)
_LOGIN = {Tool.CLAUDE: "claude auth login", Tool.CODEX: "codex login"}


class ToolProcess(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stderr = b""
        self.code: int | None = None
        self._stdout = asyncio.StreamReader(_LONGEST_LINE)
        self._wanted = True
        self._exited = asyncio.Event()
        self._closed = asyncio.Event()

    async def line(self) -> bytes:
        """Empty at the end, when `code` is known."""
        try:
            line = await self._stdout.readline()
        except ValueError:
            raise ToolFailed("The AI tool wrote an event of more than 64 MiB.") from None
        if not line:
            await self._closed.wait()
        return line

    async def end(self) -> None:
        self._wanted = False
        try:
            if lifeline := self._transport.get_pipe_transport(0):
                assert isinstance(lifeline, asyncio.WriteTransport)
                if not lifeline.is_closing():
                    lifeline.abort()
            await self._exited.wait()
            await within(1, self._closed.wait())
        finally:
            if self._exited.is_set():  # before that, closing would kill the reaper
                self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-_KEPT_OF_STDERR:]
        elif self._wanted:
            self._stdout.feed_data(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._stdout.feed_eof()

    def process_exited(self) -> None:
        self.code = self._transport.get_returncode()
        if self.code and self.code < 0:  # the reaper was killed, and its group is what is left
            with suppress(OSError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)
        self._exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._closed.set()


@asynccontextmanager
async def spawned(
    argv: Sequence[str], environment: Mapping[str, str], cwd: Path, given: str
) -> AsyncIterator[ToolProcess]:
    """However this is left, the tool's tree is gone by then."""
    transport, process = await asyncio.get_running_loop().subprocess_exec(
        ToolProcess,
        *(sys.executable, "-I", "-S", _REAPER),
        env=bare_environment(),
        cwd="/",
        start_new_session=True,
    )
    try:
        order = {"argv": argv, "env": environment, "cwd": str(cwd), "input": given}
        lifeline = transport.get_pipe_transport(0)
        assert isinstance(lifeline, asyncio.WriteTransport)
        lifeline.write(json.dumps(order | {"grace": GRACE_SECONDS}).encode() + b"\n")
        yield process
    finally:
        ending = asyncio.ensure_future(process.end())
        try:
            await asyncio.shield(ending)
        finally:  # a run may be cancelled while its tool is already being ended
            await asyncio.wait([ending])


async def invoke(request: Request, hear: Callable[[ToolEvent], None]) -> None:
    """Returns if the tool says that it succeeded. Nothing here is masked, errors included."""
    if len(request.instructions) > _LONGEST_ARGUMENT or "\0" in request.instructions:
        prompt = with_instructions(request.instructions, request.prompt)
        request = replace(request, instructions="", prompt=prompt)
    driver: Driver = Claude(request) if request.tool is Tool.CLAUDE else Codex(request)
    async with spawned(driver.argv(), driver.environment(), request.cwd, driver.input()) as process:
        try:
            began = await _relay(process, driver, hear)
        except TimeoutError:
            raise ToolFailed(
                f"{request.tool.program} can't reach its model's service.",
                "Check the network, and try again.",
            ) from None
    if usage := await asyncio.to_thread(driver.usage):
        hear(usage)
    if process.code != 0 or not driver.succeeded:  # claude exits 0 when it is interrupted
        raise _failure(request, driver, process, began)


def with_instructions(instructions: str, prompt: str) -> str:
    """For where the tool can't be given them apart."""
    return f"Your instructions, in place of any earlier ones:\n\n{instructions}\n\n---\n\n{prompt}"


async def _relay(process: ToolProcess, driver: Driver, hear: Callable[[ToolEvent], None]) -> bool:
    began = False
    async with asyncio.timeout(None) as timeout:
        while line := await process.line():
            for event in _events(driver, line):
                began |= isinstance(event, Began)
                if not isinstance(event, ToolNotice):
                    timeout.reschedule(None)
                elif event.stalled and timeout.when():
                    continue
                elif event.stalled:
                    timeout.reschedule(asyncio.get_running_loop().time() + OFFLINE_SECONDS)
                hear(event)
    return began


def _events(driver: Driver, line: bytes) -> list[ToolEvent]:
    """A line that is no event, or has a shape that we don't know, is passed over."""
    with suppress(*UNKNOWN_SHAPE):
        return list(driver.read(json.loads(line.decode(errors="replace"))))
    return []


def _failure(request: Request, driver: Driver, process: ToolProcess, began: bool) -> ToolFailed:
    name = request.tool.program
    lines = strip_text_escapes(process.stderr.decode(errors="replace")).strip().splitlines()
    said = (driver.failure or "\n".join(lines[-_STDERR_LINES:])).strip()
    ending = f"exited with code {process.code}" if process.code else "ended"
    message = f"{name} failed: {said}" if said else f"{name} {ending} without an answer."
    if request.resume and (not began or _NO_SESSION.search(said)):
        return SessionLost(message)
    if _LOGGED_OUT.search(said):
        return ToolFailed(message, f"Log in with: {_LOGIN[request.tool]}")
    return ToolFailed(message, f"Try again, or run '{name}' by itself to see whether it works.")
