"""The delay between tries at something that keeps failing."""


class Backoff:
    """Doubles from `shortest` up to `longest` seconds. It reads no clock, and never sleeps."""

    def __init__(self, shortest: float, longest: float) -> None:
        self.delay = shortest
        self._shortest, self._longest = shortest, longest

    def advance(self, *, reset: bool = False) -> float:
        """Double the delay and return it. Pass `reset` if the last try worked, or lasted."""
        doubled = min(max(self.delay * 2, self._shortest), self._longest)
        self.delay = self._shortest if reset else doubled
        return self.delay
