"""Slows down whoever keeps giving a wrong passphrase."""

import math

from ..core.errors import Throttled

_FREE_TRIES = 5
_LONGEST_WAIT = 30.0
_MEMORY_SECONDS = 300.0


class Throttle:
    def __init__(self) -> None:
        self._failures: dict[str, tuple[int, float]] = {}  # peer: how many, and when the last was

    def admit(self, peer: str, now: float) -> None:
        count, last = self._failures.get(peer, (0, 0.0))
        wait = last + min(2.0 ** min(count - _FREE_TRIES, 10), _LONGEST_WAIT) - now
        if count >= _FREE_TRIES and wait > 0:
            raise Throttled(
                "The agent has had too many wrong passphrases from this address.",
                f"Try again in {math.ceil(wait)} s.",
            )

    def failed(self, peer: str, now: float) -> None:
        self._failures = {p: f for p, f in self._failures.items() if now - f[1] < _MEMORY_SECONDS}
        self._failures[peer] = (self._failures.get(peer, (0, 0.0))[0] + 1, now)
