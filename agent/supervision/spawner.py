"""Spawning through the keeper, for services and for their one-off commands."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...core.concurrency import race, within
from ...core.errors import RuneyaError
from ...core.process.daemon import RUN_MARKER
from ...core.process.environment import OUTPUT_DEFAULTS, compose
from ...core.protocol.spec import ProcessSpec, fill_inherited
from ..keeper.client import KeeperClient, Piece, Run
from .ledger import Ledger
from .ports import Ports
from .process_table import ProcessTable
from .refusals import explain_refusal
from .tree import Tree

if TYPE_CHECKING:
    from ..server.policy import Policy

_CAPTURED_BYTES = 64 * 1024


class Spawner:
    """What all supervisors of one agent share."""

    def __init__(
        self,
        keeper: KeeperClient,
        table: ProcessTable,
        ledger: Ledger,
        tasks: asyncio.TaskGroup,
        policy: "Policy | None" = None,
    ) -> None:
        self.keeper = keeper
        self.table = table
        self.ledger = ledger
        self.tasks = tasks
        self.policy = policy
        self.ports = Ports()

    async def keeper_ready(self) -> None:
        while self.keeper.lost.is_set():
            await asyncio.sleep(0.02)

    def spawn(
        self, run_id: int, spec: ProcessSpec, base: Mapping[str, str], argv: Sequence[str] = ()
    ) -> Run:
        """Start the spec's own command, or else `argv` in its folder and environment."""
        env = compose(spec, base)
        env = (env if argv else OUTPUT_DEFAULTS | env) | {RUN_MARKER: str(run_id)}
        words = [fill_inherited(word, base) for word in argv or spec.argv]
        if self.policy:
            self.policy.check_run(words, spec.cwd)
        return self.keeper.spawn(run_id, words, spec.cwd, env, spec.tty and not argv)

    async def run_command(
        self, spec: ProcessSpec, base: Mapping[str, str], argv: Sequence[str], timeout: float | None
    ) -> tuple[int | None, bytes]:
        """Run `argv` to its end, leaving nothing. Returns the exit code and the first output.

        The code is None at the timeout.
        """
        captured = bytearray()

        def capture(data: bytes) -> None:
            captured.extend(data[: _CAPTURED_BYTES - len(captured)])

        code = await self.stream_command(spec, base, argv, timeout, capture)
        if len(captured) == _CAPTURED_BYTES:  # half of a secret would no longer be masked
            del captured[captured.rfind(b"\n") + 1 :]
        return code, bytes(captured)

    async def stream_command(
        self,
        spec: ProcessSpec,
        base: Mapping[str, str],
        argv: Sequence[str],
        timeout: float | None,
        output: Callable[[bytes], None],
    ) -> int | None:
        run = self.spawn(self.keeper.new_run_id(), spec, base, argv)
        over = asyncio.Event()
        failures: list[Exception] = []

        def deliver(piece: Piece) -> None:
            try:
                output(piece.data)
            except Exception as error:  # here it would break the socket that all services share
                failures.append(error)
                over.set()
            run.acknowledge(piece.stream, piece.offset + len(piece.data))

        run.listen(deliver)
        try:
            await run.answered.wait()
            if run.refusal:
                raise RuneyaError(explain_refusal(run.refusal, spec, base, argv[0]))
            await within(timeout, race(run.exited.wait(), over.wait()))
            code = run.code
        except asyncio.CancelledError:
            self.discard_later(run)
            raise
        await asyncio.wait([self.tasks.create_task(self.discard(run))])  # outlives a cancellation
        if failures:
            raise failures[0]
        return code

    def discard_later(self, run: Run) -> None:
        cleanup = self.discard(run)
        try:
            self.tasks.create_task(cleanup)
        except RuntimeError:  # this agent is exiting, and the next discards what nobody owns
            cleanup.close()

    async def discard(self, run: Run) -> None:
        await run.answered.wait()
        if not run.refusal:
            await Tree(run, self.table).kill()
            await run.close()
        run.forget()
