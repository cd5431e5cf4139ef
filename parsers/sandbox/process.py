"""The worker process, as the host sees it."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from ...core.errors import RuneyaError
from .protocol import LENGTHS, Lines, Outcome, Reply, Request, decode, encode

_SECONDS = 0.5
_STOPPED_CHECKS = 3  # in a row, that find it stopped by a signal and no further on
_IDLE_CHECKS = 60  # in a row, over which it has used next to no CPU time
_NEXT_TO_NO_CPU = 0.2


class FreezeCheck:
    """Kills the process if it freezes, until cancelled.

    It counts checks and not seconds, so a machine that slept does not make a worker look frozen.
    """

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.frozen = False
        self._process = process
        self._cpu = self._cpu_when_active = 0.0
        self._stopped = self._idle = 0
        self._schedule()

    def cancel(self) -> None:
        self._timer.cancel()

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_SECONDS, self._check)

    def _check(self) -> None:
        import psutil

        try:
            worker = psutil.Process(self._process.pid)
            cpu, status = sum(worker.cpu_times()[:2]), worker.status()
        except psutil.Error:
            return  # it has ended, and its socket says so
        stopped = status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        self._stopped = self._stopped + 1 if stopped and cpu == self._cpu else 0
        self._cpu = cpu
        self._idle += 1
        if cpu - self._cpu_when_active >= _NEXT_TO_NO_CPU:
            self._cpu_when_active, self._idle = cpu, 0
        if self._stopped < _STOPPED_CHECKS and self._idle < _IDLE_CHECKS:
            self._schedule()
        else:
            self.frozen = True
            self._process.kill()


_SOCKET_BUFFER = 2**20
_LONGEST_REPLY = 2**28
_SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class WorkerUnavailable(RuneyaError):
    """The worker can't be started."""


class WorkerLost(RuneyaError):
    """The worker was killed or frozen, through no fault of a parser."""


class WorkerProcess:
    """Starts at the first request, and again at the one after a loss. One request at a time."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None
        self._frozen = False

    @property
    def pid(self) -> int | None:
        return self._running[0].pid if self._running else None

    async def ask(self, request: Request, lines: Lines) -> tuple[Reply, Lines]:
        process, channel = self._running or await self._start()
        if process.poll() is not None:
            await self.stop()
            raise WorkerLost("The parser worker had ended, and has been replaced.")
        try:
            reply, parsed = await self._exchange(process, channel, encode(request, lines))
        except (OSError, EOFError):
            status = await self.stop(exiting=True)
            if self._frozen or -status in _SIGNALS_FROM_OUTSIDE:
                fate = "frozen" if self._frozen else "killed"
                raise WorkerLost(f"The parser worker was {fate}, and has been replaced.") from None
            reason = "crashed the JavaScript engine, most likely by using too much memory"
            return Reply(Outcome.STRIKE, message=reason), Lines()
        if reply.outcome == Outcome.STRIKE:
            await self.stop()
        return reply, parsed

    async def start(self) -> None:
        if not self._running:
            await self._start()

    async def stop(self, *, exiting: bool = False) -> int:
        """With `exiting`, let a worker that closed its socket show its own exit status first."""
        if self._running is None:
            return 0
        (process, channel), self._running = self._running, None
        channel.close()
        try:
            for attempt in range(sys.maxsize):
                if not exiting or attempt > 500:
                    process.kill()
                if process.poll() is not None:
                    break
                await asyncio.sleep(0.002)
        finally:
            process.kill()  # also when cancelled: no zombie is left
            process.wait()
        return process.returncode

    async def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        try:
            self._running = running = _spawn()
            await self._exchange(*running, b"")
        except (OSError, EOFError) as error:
            started = self._running is not None
            status = await self.stop(exiting=True)
            reason = f"it ended with status {status}" if started else error
            raise WorkerUnavailable(
                f"The JavaScript engine did not start ({reason}).",
                "Check that `python -c 'import py_mini_racer as m; m.MiniRacer()'` works.",
            ) from None
        return running

    async def _exchange(
        self, process: subprocess.Popen[bytes], channel: socket.socket, message: bytes
    ) -> tuple[Reply, Lines]:
        check = FreezeCheck(process)
        try:
            if message:
                await asyncio.get_running_loop().sock_sendall(channel, message)
            lengths = LENGTHS.unpack(await _receive(channel, LENGTHS.size))
            if sum(lengths) > _LONGEST_REPLY:
                return Reply(Outcome.STRIKE, message="produced too much output"), Lines()
            header, lines = decode(lengths, await _receive(channel, sum(lengths)))
            return Reply(*header), lines
        finally:
            check.cancel()
            self._frozen = check.frozen


def _spawn() -> tuple[subprocess.Popen[bytes], socket.socket]:
    engine = find_spec("py_mini_racer")
    if engine is None or engine.origin is None:
        raise WorkerUnavailable("Parsers need mini-racer.", "Run `pip install mini-racer`.")
    script = Path(__file__).with_name("worker_main.py")
    ours, theirs = socket.socketpair()
    with theirs:
        try:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            ours.setblocking(False)
            arguments = (script, str(os.getpid()), Path(engine.origin).parents[1])
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", *arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # V8's last words may quote log lines
                cwd="/",
                env={},
                start_new_session=True,
            )
        except OSError:
            ours.close()
            raise
    return process, ours


async def _receive(channel: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    unfilled = memoryview(data)
    while unfilled:
        count = await asyncio.get_running_loop().sock_recv_into(channel, unfilled)
        if not count:
            raise EOFError
        unfilled = unfilled[count:]
    return data
