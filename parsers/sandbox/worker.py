"""The worker process: answers the host's requests, one at a time, until its socket closes."""

import asyncio
import ctypes
import os
import resource
import signal
import sys
from typing import NoReturn

from py_mini_racer import init_mini_racer

from .memory import Holdings, footprint, limit_data
from .protocol import LENGTHS, Lines, Outcome, Reply, Request, decode, encode
from .realm import Realm
from .watchdog import TOO_MUCH_MEMORY, Watchdog

# Past either, the realm that has waited longest loses its state.
_MOST_REALMS = 256
_MOST_HELD_IN_ALL = 2**30
_ROOM_FOR_A_REALM = 2**30  # mostly reserved and never touched
_V8_FLAGS = ("--single-threaded", "--max-old-space-size=128", "--max-semi-space-size=4")
_PR_SET_PDEATHSIG = 1


class Worker:
    def __init__(self, parent: int) -> None:
        self._realms: dict[int, Realm] = {}  # the least recently used first
        self._holdings = Holdings()
        self._watchdog = Watchdog(parent, self._holdings, _strike)

    def answer(self, request: Request, lines: Lines) -> tuple[Reply, Lines]:
        for key in request.drop:
            self._drop(key)
        realm = self._realms.pop(request.realm, None)
        if realm is None:
            limit_data(footprint() + _ROOM_FOR_A_REALM)
            realm = Realm()
            with self._watchdog.watching(request.realm, realm):
                fault = realm.load(request.code)
            if fault:
                self._close(request.realm, realm)
                return fault, Lines()
        self._make_room()
        self._realms[request.realm] = realm
        with self._watchdog.watching(request.realm, realm):
            reply, parsed = realm.run(request, lines)
        if "Array buffer allocation failed" in reply.message:
            _strike(TOO_MUCH_MEMORY)
        return reply, parsed

    def _make_room(self) -> None:
        while self._realms and (
            len(self._realms) >= _MOST_REALMS or self._holdings.total > _MOST_HELD_IN_ALL
        ):
            self._drop(next(iter(self._realms)))

    def _drop(self, key: int) -> None:
        if realm := self._realms.pop(key, None):
            self._close(key, realm)

    def _close(self, key: int, realm: Realm) -> None:
        realm.close()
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
    """Never awaits. Without a running loop, mini-racer would start a thread for each realm's."""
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
