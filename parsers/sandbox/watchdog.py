"""The worker's second thread, which watches the parser that runs."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from .memory import footprint, limit_data
from .realm import Realm

TOO_MUCH_MEMORY = "used too much memory"
_LINE_SECONDS = 1.0  # of CPU time, which a loaded machine does not inflate
_MOST_HELD = 192 * 2**20
_HEADROOM = 512 * 2**20  # what one call can take before the kernel refuses
_TICK = 0.02  # a turn lasts between one and two of these


class Watchdog:
    def __init__(self, parent: int, strike: Callable[[str], NoReturn]) -> None:
        self._parent = parent
        self._strike = strike
        self._busy = threading.Event()
        self._lock = threading.Lock()
        self._realm: Realm | None = None
        self._turn = 0
        self._ceiling = 0
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def watching(self, realm: Realm) -> Iterator[None]:
        # Only one parser runs at a time, so all growth is its own. The limit moves with the
        # process, so that what other parsers hold never makes this one fail.
        before = footprint()
        limit_data(before + _HEADROOM)
        with self._lock:
            self._realm, self._turn = realm, self._turn + 1
            self._ceiling = before + _MOST_HELD - realm.held
        self._busy.set()
        try:
            yield
        finally:
            self._busy.clear()
            with self._lock:
                self._realm = None
        realm.held = max(0, realm.held + footprint() - before)
        if realm.held > _MOST_HELD:
            self._strike(TOO_MUCH_MEMORY)

    def _watch(self) -> None:
        turn, line, since = 0, 0, 0.0
        while self._busy.wait():
            time.sleep(_TICK)
            if os.getppid() != self._parent:
                os._exit(1)
            with self._lock:
                if self._realm is None:
                    continue
                if turn == self._turn:
                    self._realm.end_turn()
                    if footprint() > self._ceiling:
                        self._strike(TOO_MUCH_MEMORY)
                if (turn, line) != (place := (self._turn, self._realm.progress)):
                    (turn, line), since = place, time.process_time()
                elif time.process_time() - since > _LINE_SECONDS:
                    self._strike(f"ran for more than {_LINE_SECONDS:g} s without returning")
