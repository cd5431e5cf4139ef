"""Running a program under `reaper.py`, which ends its tree even if this process is killed."""

import asyncio
import json
import os
import signal
import sys
from binascii import b2a_base64
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ..concurrency import within
from .daemon import bare_environment

GRACE_SECONDS = 3.0
_LONGEST_LINE = 64 * 2**20
_KEPT_OF_STDERR = 64 * 1024
_REAPER = str(Path(__file__).with_name("reaper.py"))


class ReapedProcess(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.stderr = b""
        self.code: int | None = None
        self._stdout = asyncio.StreamReader(_LONGEST_LINE)
        self._wanted = True
        self._exited = asyncio.Event()
        self._closed = asyncio.Event()

    async def line(self) -> bytes:
        """Read a line, or raise ValueError past 64 MiB. At the end it is empty, and `code` set."""
        return await self._stdout.readline() or await self._ended()

    async def read(self, most: int) -> bytes:
        return await self._stdout.read(most) or await self._ended()

    async def _ended(self) -> bytes:
        await self._closed.wait()
        return b""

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
    argv: Sequence[str],
    environment: Mapping[str, str],
    cwd: Path,
    given: str,
    files: Mapping[Path, bytes] | None = None,
) -> AsyncIterator[ReapedProcess]:
    """However this is left, its tree is gone by then.

    The reaper writes `files`, and removes them and their emptied folder, so no kill leaves them.
    """
    transport, process = await asyncio.get_running_loop().subprocess_exec(
        ReapedProcess,
        *(sys.executable, "-I", "-S", _REAPER),
        env=bare_environment(),
        cwd="/",
        start_new_session=True,
    )
    try:
        order = {"argv": argv, "env": environment, "cwd": str(cwd), "input": given}
        order["files"] = {
            str(path): b2a_base64(data).decode() for path, data in (files or {}).items()
        }
        lifeline = transport.get_pipe_transport(0)
        assert isinstance(lifeline, asyncio.WriteTransport)
        lifeline.write(json.dumps(order | {"grace": GRACE_SECONDS}).encode() + b"\n")
        yield process
    finally:
        ending = asyncio.ensure_future(process.end())
        try:
            await asyncio.shield(ending)
        finally:  # a run may be cancelled while its program is already being ended
            await asyncio.wait([ending])
