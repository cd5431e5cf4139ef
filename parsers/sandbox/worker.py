"""The worker process: answers the host's requests, one at a time, until its socket closes."""

import asyncio
import ctypes
import os
import resource
import signal
import sys
from typing import NoReturn

from py_mini_racer import init_mini_racer

from .isolate import Isolate
from .memory import Holdings, footprint, limit_data
from .protocol import LENGTHS, Lines, Outcome, Reply, Request, decode, encode
from .watchdog import TOO_MUCH_MEMORY, Watchdog

# Past either, the isolate that has waited longest loses its state.
_MOST_ISOLATES = 256
_MOST_HELD_IN_ALL = 2**30
_ROOM_FOR_A_ISOLATE = 2**30  # mostly reserved and never touched
_V8_FLAGS = ("--single-threaded", "--max-old-space-size=128", "--max-semi-space-size=4")
_PR_SET_PDEATHSIG = 1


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
