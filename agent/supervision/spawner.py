"""Spawning through the keeper: checking the ports first, and explaining a failed start."""

import asyncio
import errno
import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.concurrency import race, within
from ...core.errors import RuneyaError
from ...core.process.daemon import RUN_MARKER
from ...core.process.environment import OUTPUT_DEFAULTS, compose
from ...core.process.listeners import describe_holder, listeners
from ...core.protocol.spec import ProcessSpec, fill_inherited
from ..containers.notes import Notes
from ..keeper.client import KeeperClient, Piece, Run, SpawnRefused
from .ledger import Ledger
from .process_table import ProcessTable
from .tree import Tree

# Our own last run is wholly gone by now, but a proxy such as Docker's lets go a moment later.
_TIMEOUT_AFTER_OWN_RUN = 3.0
_ADDRESSES = [
    (socket.AF_INET, "0.0.0.0"),
    (socket.AF_INET, "127.0.0.1"),
    (socket.AF_INET6, "::"),
    (socket.AF_INET6, "::1"),
]
if TYPE_CHECKING:
    from ..server.policy import Policy

_CAPTURED_BYTES = 64 * 1024


def explain_refusal(
    refusal: SpawnRefused, spec: ProcessSpec, base: Mapping[str, str], program: str
) -> str:
    program = fill_inherited(program, base)
    if not os.path.isdir(spec.cwd):
        return f"its folder {spec.cwd} does not exist; create it, or correct cwd"
    if not os.access(spec.cwd, os.X_OK):
        return f"can't enter its folder {spec.cwd}: {refusal.message}"
    if refusal.errno == errno.ENOEXEC:
        return f"{program} is no program for this machine; a script needs a #! line"
    if refusal.errno not in (errno.ENOENT, errno.EACCES, errno.ENOTDIR):
        return f"can't run {program}: {refusal.message}"
    # The error number is that of any folder on the PATH, so we look for ourselves.
    folders = [""] if "/" in program else os.get_exec_path(compose(spec, base))
    places = (os.path.normpath(os.path.join(spec.cwd, folder, program)) for folder in folders)
    if not (found := next(filter(os.path.isfile, places), None)):
        where = f"is no file in {spec.cwd}" if "/" in program else "is not on its PATH"
        where = "is no file" if os.path.isabs(program) else where
        return f"command not found: {program} {where}; install it, or correct command"
    if refusal.errno == errno.EACCES and not os.access(found, os.X_OK):
        return f"{program} is not executable; run: chmod +x {found}"
    return f"the interpreter on the #! line of {program} is missing, or the line ends in CRLF"


class Ports:
    """Also tracks claims, since a sibling may have started but not be listening yet."""

    def __init__(self) -> None:
        self._claims: dict[int, tuple[str, str]] = {}  # port: owner, name

    async def require_free(self, ports: Sequence[int], ran_just_now: bool) -> None:
        deadline = time.monotonic() + (_TIMEOUT_AFTER_OWN_RUN if ran_just_now else 0)
        while busy := [port for port in ports if port in self._claims or _is_taken(port)]:
            if time.monotonic() < deadline:
                await asyncio.sleep(0.05)
                continue
            if claim := self._claims.get(busy[0]):
                holder = f"the service {claim[1]}"
            else:
                holder = await asyncio.to_thread(_holder, busy[0])
            raise RuneyaError(
                f"port {busy[0]} is taken by {holder}; stop that, or give this service another port"
            )

    def claim(self, owner: str, name: str, ports: Sequence[int]) -> None:
        self._claims |= dict.fromkeys(ports, (owner, name))

    def release(self, owner: str, ports: Sequence[int]) -> None:
        for port in ports:
            if self._claims.get(port, ("",))[0] == owner:
                del self._claims[port]


def _is_taken(port: int) -> bool:
    for family, host in _ADDRESSES:
        try:
            with socket.socket(family) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # past TIME_WAIT
                probe.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
            if error.errno == errno.EACCES:  # a low port: we can only knock
                with suppress(OSError), socket.create_connection(("localhost", port), 0.2):
                    return True
                return False
    return False


def _holder(port: int) -> str:
    return describe_holder(each for each in listeners() if each.port == port)


class Spawner:
    """What all supervisors of one agent share."""

    def __init__(
        self,
        keeper: KeeperClient,
        table: ProcessTable,
        ledger: Ledger,
        tasks: asyncio.TaskGroup,
        containers: Notes,
        policy: "Policy | None" = None,
    ) -> None:
        self.keeper = keeper
        self.table = table
        self.ledger = ledger
        self.tasks = tasks
        self.containers = containers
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
