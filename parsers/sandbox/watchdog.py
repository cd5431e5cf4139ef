"""The worker's second thread, which watches the parser that runs."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from .isolate import Isolate
from .memory import Holdings, footprint, limit_data

TOO_MUCH_MEMORY = "used too much memory"
_LINE_SECONDS = 1.0  # of CPU time, which a loaded machine does not inflate
_MOST_HELD = 192 * 2**20
_HEADROOM = 512 * 2**20  # what one call can take before the kernel refuses
_TICK = 0.02  # a turn lasts between one and two of these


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
