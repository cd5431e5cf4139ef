"""The worker process: answers the host's requests, one at a time, until its socket closes."""

import asyncio
import ctypes
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from py_mini_racer import init_mini_racer

from .isolate import Isolate
from .memory import Holdings, footprint, limit_data
from .protocol import LENGTHS, Lines, Outcome, Reply, Request, decode, encode

TOO_MUCH_MEMORY = "used too much memory"
_LINE_SECONDS = 1.0  # of CPU time, which a loaded machine does not inflate
_MOST_HELD = 192 * 2**20
_HEADROOM = 512 * 2**20  # what one call can take before the kernel refuses
_TICK = 0.02  # a turn lasts between one and two of these
# Past either, the isolate that has waited longest loses its state.
_MOST_ISOLATES = 256
_MOST_HELD_IN_ALL = 2**30
_ROOM_FOR_A_ISOLATE = 2**30  # mostly reserved and never touched
_V8_FLAGS = ("--single-threaded", "--max-old-space-size=128", "--max-semi-space-size=4")
_PR_SET_PDEATHSIG = 1


class Watchdog:
    def __init__(self, parent: int, holdings: Holdings, strike: Callable[[str], NoReturn]) -> None:
        self._holdings = holdings
        self._parent = parent
        self._strike = strike
        self._busy = threading.Event()
        self._lock = threading.Lock()
        self._isolate: Isolate | None = None
        self._turn = 0
        self._ceiling = 0
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def watching(self, key: int, isolate: Isolate) -> Iterator[None]:
        # The limit moves with the process, so that what others hold never makes this parser fail.
        before = self._holdings.update()
        limit_data(before + _HEADROOM)
        with self._lock:
            self._isolate, self._turn = isolate, self._turn + 1
            self._ceiling = before + _MOST_HELD - self._holdings.of(key)
        self._busy.set()
        try:
            yield
        finally:
            self._busy.clear()
            with self._lock:
                self._isolate = None
        if self._holdings.update(key) > self._ceiling:
            self._strike(TOO_MUCH_MEMORY)

    def _watch(self) -> None:
        turn, line, since = 0, 0, 0.0
        while self._busy.wait():
            time.sleep(_TICK)
            if os.getppid() != self._parent:
                os._exit(1)
            with self._lock:
                if self._isolate is None:
                    continue
                if turn == self._turn:
                    self._isolate.end_turn()
                    if footprint() > self._ceiling:
                        self._strike(TOO_MUCH_MEMORY)
                if (turn, line) != (place := (self._turn, self._isolate.progress)):
                    (turn, line), since = place, time.process_time()
                elif time.process_time() - since > _LINE_SECONDS:
                    self._strike(f"ran for more than {_LINE_SECONDS:g} s without returning")


class Worker:
    def __init__(self, parent: int) -> None:
        self._isolates: dict[int, Isolate] = {}  # the least recently used first
        self._holdings = Holdings()
        self._watchdog = Watchdog(parent, self._holdings, _strike)

    def answer(self, request: Request, lines: Lines) -> tuple[Reply, Lines]:
        for key in request.drop:
            self._drop(key)
        isolate = self._isolates.pop(request.isolate, None)
        if isolate is None:
            limit_data(footprint() + _ROOM_FOR_A_ISOLATE)
            isolate = Isolate()
            with self._watchdog.watching(request.isolate, isolate):
                fault = isolate.load(request.code)
            if fault:
                self._close(request.isolate, isolate)
                return fault, Lines()
        self._make_room()
        self._isolates[request.isolate] = isolate
        with self._watchdog.watching(request.isolate, isolate):
            reply, parsed = isolate.run(request, lines)
        if "Array buffer allocation failed" in reply.message:
            _strike(TOO_MUCH_MEMORY)
        return reply, parsed

    def _make_room(self) -> None:
        while self._isolates and (
            len(self._isolates) >= _MOST_ISOLATES or self._holdings.total > _MOST_HELD_IN_ALL
        ):
            self._drop(next(iter(self._isolates)))

    def _drop(self, key: int) -> None:
        if isolate := self._isolates.pop(key, None):
            self._close(key, isolate)

    def _close(self, key: int, isolate: Isolate) -> None:
        isolate.close()
        self._holdings.release(key)


def main(parent: int) -> None:
    if sys.platform == "linux":  # elsewhere the watchdog notices, unless the worker is frozen
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Once it has freed a block this large, glibc stops handing each chunk's pages back to the
    # kernel only to fault them in again.
    bytes(8 * 2**20)
    init_mini_racer(flags=_V8_FLAGS)
    asyncio.run(_serve(parent))


async def _serve(parent: int) -> NoReturn:
    """Never awaits. Without a running loop, mini-racer would start a thread for each isolate's."""
    worker = Worker(parent)
    read = sys.stdin.buffer.read
    _send(Reply(Outcome.DONE), Lines())
    while len(start := read(LENGTHS.size)) == LENGTHS.size:
        lengths = LENGTHS.unpack(start)
        header, lines = decode(lengths, read(sum(lengths)))
        _send(*worker.answer(Request(*header), lines))
    os._exit(0)  # closing each isolate would take time, and gain nothing


def _send(reply: Reply, lines: Lines) -> None:
    unsent = memoryview(encode(reply, lines))
    while unsent:
        unsent = unsent[os.write(sys.stdin.fileno(), unsent) :]


def _strike(reason: str) -> NoReturn:
    try:
        _send(Reply(Outcome.STRIKE, message=reason), Lines())
    finally:
        os._exit(1)
