"""How much memory the worker has, and may have."""

import resource
import sys

_PAGE = resource.getpagesize()


def footprint() -> int:
    """Bytes of data. On Linux, what RLIMIT_DATA counts; elsewhere, the peak resident size."""
    try:
        with open("/proc/self/statm", "rb", buffering=0) as statm:
            return int(statm.read(200).split()[5]) * _PAGE
    except OSError:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024


def limit_data(size: int) -> None:
    """RLIMIT_AS would be no use: V8 reserves terabytes of addresses."""
    if sys.platform == "linux":  # macOS does not apply it to mappings, and has only the watchdog
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        soft = size if hard == resource.RLIM_INFINITY else min(size, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


class Holdings:
    """Which isolate the worker's growth is owed to. V8's own count misses buffers and `Intl`.

    Only one parser runs at a time, so growth during its turn is its own. Memory is also given back
    between turns, by nobody we can name. That is credited to the largest holder, so that a parser
    which only makes garbage never runs up a debt.
    """

    def __init__(self) -> None:
        self._held: dict[int, int] = {}
        self._last = footprint()

    @property
    def total(self) -> int:
        return sum(self._held.values())

    def of(self, isolate: int) -> int:
        return self._held.get(isolate, 0)

    def update(self, running: int | None = None) -> int:
        """Accounts for the change since the last call, and returns the footprint."""
        now = footprint()
        change, self._last = now - self._last, now
        if running is not None:
            change += self.of(running)
            self._held[running] = max(0, change)
        while change < 0 and any(self._held.values()):
            largest = max(self._held, key=self.of)
            change += self._held[largest]
            self._held[largest] = max(0, change)
        return now

    def release(self, isolate: int) -> None:
        """Call it once the isolate is closed."""
        self.update(isolate)
        del self._held[isolate]
