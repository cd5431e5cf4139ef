"""Waiting for a file lock that another command holds, without blocking the event loop."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from ....core.errors import Conflict
from ....core.files import try_lock

_TIMEOUT_S = 60
_thread = threading.local()
T = TypeVar("T")


class LockBusy(Exception):
    """Raised within `without_waiting`. It is no RuneyaError, so nothing takes it for a bad file."""


def acquire(descriptor: int, kind: int, locked: object) -> None:
    deadline = time.monotonic() + _TIMEOUT_S
    while time.monotonic() < deadline:
        if try_lock(descriptor, kind):
            return
        if getattr(_thread, "must_not_wait", False):
            raise LockBusy(locked)
        time.sleep(0.005)
    raise _kept_locked(locked)


def without_waiting(action: Callable[[], T]) -> T:
    """Run `action`, which raises LockBusy wherever it would wait for a lock."""
    before, _thread.must_not_wait = getattr(_thread, "must_not_wait", False), True
    try:
        return action()
    finally:
        _thread.must_not_wait = before


async def when_unlocked(action: Callable[[], T], timeout: float = _TIMEOUT_S) -> T:
    """Run `action` on the loop, and again from its start for as long as it meets a held lock."""
    import asyncio

    deadline = time.monotonic() + timeout
    while True:
        try:
            return without_waiting(action)
        except LockBusy as busy:
            if time.monotonic() > deadline:
                raise _kept_locked(busy.args[0]) from None
        await asyncio.sleep(0.02)


def _kept_locked(locked: object) -> Conflict:
    return Conflict(
        f"Another runeya command has kept {locked} locked for {_TIMEOUT_S} s.",
        "Let it finish, or end it if it is suspended, and try again.",
    )
