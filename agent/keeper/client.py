"""The agent's side of the keeper's socket."""

import asyncio
import json
import os
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import RuneyaError
from ...core.process.daemon import SHELLS_FILE_LIMIT, check_start, launch
from ...core.process.runtime import RuntimeDir
from ...core.process.suspension import read_answer
from . import protocol

_HELLO_SECONDS = 20
_STARTS = 3
_ACK_SECONDS, _ACK_BYTES = 0.025, 2**20


class Piece(NamedTuple):
    """Bytes as one read returned them."""

    stream: int
    offset: int
    ts: int
    data: bytes


@dataclass
class SpawnRefused(Exception):
    errno: int | None
    path: str | None
    message: str


class Run:
    """One spawn. Its id starts with the keeper's epoch, and tags every process of its tree."""

    def __init__(self, keeper: "KeeperClient", run_id: int) -> None:
        self.id = run_id
        self.pid = 0
        self.code: int | None = None  # negative for a signal; None also if the keeper took it along
        self.exited_at: float | None = None
        self.cut_short = False  # the keeper died before it had sent the last of the output
        self.refusal: SpawnRefused | None = None
        self.answered = asyncio.Event()
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()
        self._keeper = keeper
        self._stored, self._told = [0, 0], [0, 0]  # offsets, by stream
        self._early: list[Piece] = []
        self.deliver: Callable[[Piece], None] = self._early.append

    def listen(self, listener: Callable[[Piece], None]) -> None:
        """Send the output to `listener`, beginning with what has come so far."""
        self.deliver = listener
        for piece in self._early:
            listener(piece)
        self._early.clear()

    def acknowledge(self, stream: int, offset: int) -> None:
        """Tell the keeper in batches, since waking it for each chunk would delay the followers."""
        if self._stored == self._told:
            asyncio.get_running_loop().call_later(_ACK_SECONDS, self.tell_stored)
        self._stored[stream] = offset
        if offset - self._told[stream] >= _ACK_BYTES:
            self.tell_stored()

    def tell_stored(self) -> None:
        for stream, offset in enumerate(self._stored):
            if offset != self._told[stream]:
                self._told[stream] = offset
                self._keeper.send("ack", run=self.id, stream=stream, offset=offset)

    def write(self, data: bytes) -> None:
        body = protocol.INPUT_HEADER.pack(self.id) + data
        self._keeper.write(protocol.HEADER.pack(protocol.INPUT, len(body)) + body)

    def resize(self, rows: int, columns: int) -> None:
        self._keeper.send("resize", run=self.id, rows=rows, columns=columns)

    async def close(self) -> None:
        """Returns once the last of the output has been delivered."""
        self._keeper.send("close", run=self.id)
        await self.closed.wait()

    def forget(self) -> None:
        self._keeper.send("forget", run=self.id)
        self._keeper.runs.pop(self.id, None)


class KeeperClient(asyncio.Protocol):
    """A connection to one keeper. Once `lost` is set it stays so: make a new one."""

    def __init__(self) -> None:
        self.pid = 0
        self.epoch = 0
        self.runs: dict[int, Run] = {}
        self.inherited_notes: dict[str, Any] = {}
        self.lost = asyncio.Event()
        self._greeted = asyncio.Event()
        self._transport: asyncio.WriteTransport | None = None
        self._inbox = bytearray()
        self._outbox: list[bytes] = []

    @classmethod
    async def connect(cls, runtime: RuntimeDir) -> "KeeperClient":
        """Join the keeper of this folder, starting one if there is none."""
        loop = asyncio.get_running_loop()
        if runtime.backup:
            await asyncio.to_thread(runtime.recover)
        try:
            async with asyncio.timeout(_HELLO_SECONDS):
                while True:
                    try:
                        _, client = await loop.create_unix_connection(cls, _socket_path(runtime))
                    except (ConnectionError, FileNotFoundError):
                        if runtime.keeper.holder():
                            await asyncio.sleep(0.02)
                        else:
                            await asyncio.to_thread(_start_keeper, runtime)
                        continue
                    try:
                        await client._greeted.wait()
                    except asyncio.CancelledError:
                        client.abandon()
                        raise
                    if not client.lost.is_set():
                        return client
        except TimeoutError:
            holder = runtime.keeper.holder()
            raise RuneyaError(
                "The keeper does not answer.",
                f"If it was frozen, run: kill -CONT {holder.pid if holder else 'PID'}",
            ) from None

    def new_run_id(self) -> int:
        while (run_id := self.epoch << 32 | random.getrandbits(32)) in self.runs:
            pass
        return run_id

    def spawn(self, run_id: int, argv: list[str], cwd: str, env: dict[str, str], tty: bool) -> Run:
        """Ask for a process. The run is `answered` with a pid or a refusal."""
        run = self.runs[run_id] = Run(self, run_id)
        self.send("spawn", run=run_id, argv=argv, cwd=cwd, env=env, tty=tty)
        if self.lost.is_set():
            self._orphan(run)
        return run

    def note(self, key: str, value: Any) -> None:
        self.send("note", key=key, value=value)

    def send(self, op: str, **fields: object) -> None:
        self.write(protocol.message(op, **fields))

    def write(self, frame: bytes) -> None:
        """All that one turn of the loop has to say goes in one write, which wakes it once."""
        if not self._outbox:
            asyncio.get_running_loop().call_soon(self._flush)
        self._outbox.append(frame)

    def _flush(self) -> None:
        frames, self._outbox = self._outbox, []
        if frames and self._transport and not self._transport.is_closing():
            self._transport.write(b"".join(frames))

    async def quit(self) -> None:
        self.send("quit")
        await self.lost.wait()

    def abandon(self) -> None:
        """Leave the keeper to the next agent. Its runs must not look ended to this one."""
        for run in self.runs.values():
            run.tell_stored()
        self.runs.clear()
        self._flush()
        if self._transport:
            self._transport.close()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost.set()
        self._greeted.set()
        for run in self.runs.values():
            self._orphan(run)

    def data_received(self, data: bytes) -> None:
        self._inbox += data
        for kind, body in protocol.frames(self._inbox):
            if kind == protocol.MESSAGE:
                self._hear(json.loads(body))
                continue
            run_id, stream, offset, ts = protocol.OUTPUT_HEADER.unpack_from(body)
            if run := self.runs.get(run_id):
                run.deliver(Piece(stream, offset, ts, body[protocol.OUTPUT_HEADER.size :]))

    def _hear(self, message: dict[str, Any]) -> None:
        op = message["op"]
        if op == "hello":
            self.pid, self.epoch = message["pid"], message["epoch"]
            self.inherited_notes = message["notes"]
            for described in message["runs"]:
                run = self.runs[described["run"]] = Run(self, described["run"])
                self._learn(run, described)
            self._greeted.set()
        elif run := self.runs.get(message.get("run", 0)):
            if op == "closed":
                run.closed.set()
            elif op == "failed":
                run.refusal = SpawnRefused(message["errno"], message["path"], message["message"])
                run.answered.set()
                del self.runs[run.id]
            else:
                self._learn(run, message)

    @staticmethod
    def _learn(run: Run, facts: dict[str, Any]) -> None:
        run.pid = facts["pid"]
        run.answered.set()
        if facts.get("code") is not None:
            run.code, run.exited_at = facts["code"], facts["at"]
            run.exited.set()

    @staticmethod
    def _orphan(run: Run) -> None:
        run.cut_short = not run.closed.is_set()
        for event in (run.answered, run.exited, run.closed):
            event.set()


def _socket_path(runtime: RuntimeDir) -> str:
    """Relative only where it must be: a socket's path may be no longer than about 100 bytes."""
    path = runtime.keeper_socket
    if len(bytes(path)) < 100:
        return str(path)
    if not os.path.exists(path.name):
        os.chdir(runtime.path)  # the folder that we were in may have been deleted and made again
    return os.path.relpath(path)


def _start_keeper(runtime: RuntimeDir) -> None:
    for _ in range(_STARTS - 1):
        with suppress(RuneyaError):
            return _launch_keeper(runtime)
    return _launch_keeper(runtime)


def _launch_keeper(runtime: RuntimeDir) -> None:
    script = Path(__file__).with_name("__main__.py")
    argv = [sys.executable, "-I", "-S", str(script), str(runtime.path), str(SHELLS_FILE_LIMIT)]
    # The locale decides how names and variables are encoded on their way to a service.
    keep = ("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH")
    process = launch(argv, {k: os.environ[k] for k in keep if k in os.environ}, runtime.keeper.log)
    assert process.stdout
    with process:  # it forks at once, so that we are left with no child to reap
        check_start(read_answer(process.stdout, process.pid), "keeper", runtime.keeper.log)
