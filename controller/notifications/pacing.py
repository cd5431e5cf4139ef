"""How often one thing may be said, and how many things at once. Times are in seconds."""

from dataclasses import dataclass
from math import inf

CALM = 15 * 60  # this long with no repeat, and the next one is news again
_GROWTH = 4

_FIRST_PAUSE, _LONGEST_PAUSE = 30, 4 * 3600
AT_ONCE, _REFILL = 3, 60
_FIRST_GATHERING, _LONGEST_GATHERING = 2, 300


@dataclass(slots=True)
class Pace:
    """The first time is told at once, and repeats after pauses that grow while they go on."""

    _last_seen: float = -inf
    _opens: float = -inf
    _pause: float = _FIRST_PAUSE

    @property
    def due(self) -> float:
        return min(self._opens, self._last_seen + CALM)

    def seen(self, now: float) -> None:
        if now - self._last_seen >= CALM:
            self._opens, self._pause = -inf, _FIRST_PAUSE
        self._last_seen = now

    def told(self, now: float) -> None:
        self._opens = now + self._pause
        self._pause = min(self._pause * _GROWTH, _LONGEST_PAUSE)


@dataclass(slots=True)
class Gate:
    """Lets a few services be told one by one, and gathers the rest for a summary."""

    gathering_until: float | None = None
    _allowance: float = AT_ONCE
    _counted: float = -inf
    _gathering: float = _FIRST_GATHERING

    def admit(self, waiting: int, now: float) -> int:
        """How many may pass now. If that is not all of them, a gathering begins."""
        self._allowance = min(self._allowance + (now - self._counted) / _REFILL, AT_ONCE)
        self._counted = now
        if self._allowance == AT_ONCE:
            self._gathering = _FIRST_GATHERING
        admitted = min(waiting, int(self._allowance))
        self._allowance -= admitted
        if admitted < waiting:
            self.gathering_until = now + self._gathering
            self._gathering = min(self._gathering * _GROWTH, _LONGEST_GATHERING)
        return admitted

    def summarised(self, now: float) -> None:
        self._allowance, self._counted = 0, now
