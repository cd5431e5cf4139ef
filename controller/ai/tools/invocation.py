"""Running an AI tool once, under a reaper that ends it if the controller dies."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....core.logs.ansi import strip_text_escapes
from ....core.process.reaped import ReapedProcess, spawned
from ....core.protocol.conversation import Tool
from .claude import Claude
from .codex import Codex, image_files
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

OFFLINE_SECONDS = 45.0
_LONGEST_ARGUMENT = 30_000  # characters; Linux takes 128 KiB
_STDERR_LINES = 6
_LOGGED_OUT = re.compile(r"not logged in|/login|\b401\b|unauthorized|authenticat", re.IGNORECASE)
_NO_SESSION = re.compile(r"no conversation found|no rollout found", re.IGNORECASE)
_LOGIN = {Tool.CLAUDE: "claude auth login", Tool.CODEX: "codex login"}


async def invoke(request: Request, hear: Callable[[ToolEvent], None]) -> None:
    """Returns if the tool says that it succeeded. Nothing here is masked, errors included."""
    if len(request.instructions) > _LONGEST_ARGUMENT or "\0" in request.instructions:
        prompt = with_instructions(request.instructions, request.prompt)
        request = replace(request, instructions="", prompt=prompt)
    if request.tool is Tool.CLAUDE:
        return await _drive(Claude(request), request, hear, {})
    with image_files(request) as images:
        return await _drive(Codex(request, [*images]), request, hear, images)


async def _drive(
    driver: Driver, request: Request, hear: Callable[[ToolEvent], None], files: dict[Path, bytes]
) -> None:
    argv, environment = driver.argv(), driver.environment()
    async with spawned(argv, environment, request.cwd, driver.input(), files) as process:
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


async def _next_line(process: ReapedProcess) -> bytes:
    try:
        return await process.line()
    except ValueError:
        raise ToolFailed("The AI tool wrote an event of more than 64 MiB.") from None


async def _relay(process: ReapedProcess, driver: Driver, hear: Callable[[ToolEvent], None]) -> bool:
    began = False
    async with asyncio.timeout(None) as timeout:
        while line := await _next_line(process):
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


def _failure(request: Request, driver: Driver, process: ReapedProcess, began: bool) -> ToolFailed:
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
