"""Counts a service's error lines, and reports them in bursts that grow rarer while they last."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from ...core.control import ErrorBurst

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0


class ErrorTally:
    def __init__(self, report: Callable[[ErrorBurst], None]) -> None:
        self.total = 0  # since the last start that was asked for
        self._report = report
        self._burst: ErrorBurst | None = None
        self._pause = _FIRST_PAUSE
        self._timer: asyncio.TimerHandle | None = None

    def add(self, count: int, seq: int, first_line: str) -> None:
        self.total += count
        burst = self._burst or ErrorBurst(0, seq, first_line)
        self._burst = replace(burst, count=burst.count + count)
        if not self._timer:
            self._pause = _FIRST_PAUSE
            self._wait()

    def reset(self) -> None:
        self.total = 0

    def _wait(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._pause, self._close_burst)

    def _close_burst(self) -> None:
        burst, self._burst, self._timer = self._burst, None, None
        if burst:
            self._report(burst)
            self._pause = min(self._pause * 2, _LONGEST_PAUSE)
            self._wait()
