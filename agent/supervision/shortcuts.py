"""Running a shortcut. What it prints goes into its service's log, between lines that say so."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...core.concurrency import race
from ...core.errors import RuneyaError
from ...core.logs.ansi import strip_escapes
from ...core.logs.levels import Level
from ...core.logs.live_masking import LiveMasker
from ...core.process.environment import secrets_of
from ...core.protocol.attachment import Gesture
from ...core.protocol.channel import Channel, ChannelClosed
from ...core.protocol.control import CommandBatch
from ...core.protocol.shortcut import ShortcutResult, ShortcutRun
from ...core.protocol.spec import StopPolicy
from ..keeper.client import Piece, Run
from ..logs.lines import Cut, LineCutter
from .hosted_stack import HostedStack
from .spawner import Spawner, explain_refusal
from .stopping import stop_gently
from .tree import Tree

_KEPT_BYTES = 64 * 1024
_AS_CTRL_C = StopPolicy("SIGINT", timeout_ms=3000)


async def run_shortcut(
    stack: HostedStack, launcher: Spawner, asked: ShortcutRun
) -> ShortcutResult | RuneyaError:
    """It returns an error rather than raising it, since it outlives a caller who hangs up."""
    return await _Shortcut(stack, launcher, asked).run()


async def stream_shortcut(
    launcher: Spawner, stack: HostedStack, channel: Channel, params: Any
) -> None:
    """Sends the output as it comes. The command ends when its caller says so, or hangs up."""
    shortcut = _Shortcut(stack, launcher, ShortcutRun.from_json(params), channel.send)
    running = launcher.tasks.create_task(shortcut.run())

    async def listen() -> None:
        while True:
            if Gesture.from_json(await channel.receive()).leave:
                shortcut.interrupted.set()

    try:
        await race(asyncio.wait([running]), listen())
    finally:
        shortcut.interrupted.set()
    if isinstance(result := running.result(), RuneyaError):
        raise result
    await channel.send(replace(result, output=""))


class _Shortcut:
    def __init__(
        self,
        stack: HostedStack,
        launcher: Spawner,
        asked: ShortcutRun,
        show: Callable[[bytes], Awaitable[None]] | None = None,
    ) -> None:
        self.interrupted = asyncio.Event()
        self._stack, self._launcher, self._asked, self._show = stack, launcher, asked, show
        self._spec = stack.placed(asked.spec)
        self._supervisor = supervisor = stack.supervisors.get(asked.spec.id)
        self._base = asked.inherit or stack.environment(supervisor and supervisor.next.base)
        self._tail = bytearray()

    async def run(self) -> ShortcutResult | RuneyaError:
        stack, label = self._stack, self._asked.label
        stack.apply(CommandBatch(secrets=tuple(secrets_of(self._spec, self._base))))
        self._say(f"running the shortcut '{label}'")
        try:
            run = await self._spawn()
        except RuneyaError as error:
            self._say(f"the shortcut '{label}' can't start: {error}", Level.WARN)
            return RuneyaError(stack.masker.mask_text(f"'{label}' can't start: {error}"))
        pieces: asyncio.Queue[Piece | None] = asyncio.Queue()  # bounded by what the keeper holds
        run.listen(pieces.put_nowait)
        async with asyncio.TaskGroup() as group:
            group.create_task(self._pass_on(run, pieces))
            await self._see_out(run)
            pieces.put_nowait(None)
        code = 128 - run.code if run.code and run.code < 0 else run.code
        ending = "was ended" if code is None else f"exited with code {code}"
        self._say(f"the shortcut '{label}' {ending}", None if code == 0 else Level.WARN)
        return ShortcutResult(code, strip_escapes(bytes(self._tail)).decode(errors="ignore"))

    async def _spawn(self) -> Run:
        launcher, argv = self._launcher, self._asked.argv
        spec = self._stack.traced(self._spec, self._base)
        run = launcher.spawn(launcher.keeper.new_run_id(), spec, self._base, argv)
        await run.answered.wait()
        if run.refusal:
            raise RuneyaError(explain_refusal(run.refusal, self._spec, self._base, argv[0]))
        return run

    async def _see_out(self, run: Run) -> None:
        launcher = self._launcher
        await race(run.exited.wait(), self.interrupted.wait())
        if not run.exited.is_set():
            tree, spec = Tree(run, launcher.table), replace(self._spec, stop=_AS_CTRL_C)
            await stop_gently(tree, spec, self._base, launcher, self._say)
        await launcher.discard(run)

    async def _pass_on(self, run: Run, pieces: asyncio.Queue[Piece | None]) -> None:
        cutters, maskers = (LineCutter(), LineCutter()), (LiveMasker(), LiveMasker())
        while piece := await pieces.get():
            masker = self._stack.masker
            self._keep(cutters[piece.stream].feed(piece.data, masker))
            if self._show:
                await self._send(piece.stream, maskers[piece.stream].feed(piece.data, masker))
            run.acknowledge(piece.stream, piece.offset + len(piece.data))
        for stream, cutter in enumerate(cutters):
            self._keep(cutter.finish(self._stack.masker))
            await self._send(stream, maskers[stream].finish(self._stack.masker))

    async def _send(self, stream: int, data: bytes) -> None:
        if self._show and data:
            with suppress(ChannelClosed):
                await self._show(bytes([stream]) + data)

    def _keep(self, cuts: list[Cut]) -> None:
        for cut in cuts:
            self._tail += cut.text
            del self._tail[:-_KEPT_BYTES]
            self._say(cut.text[:-1].decode())

    def _say(self, text: str, level: Level | None = None) -> None:
        if self._supervisor:
            self._supervisor.log.say(text, level)
