"""How often retention is enforced."""

from .clock import DAY_S

_LEAST_S, _MOST_S = 5.0, 3600.0

# After a limit changes. An editor may save "3" on the way to "365".
GRACE_S = 10.0


def pause_for(days: float) -> float:
    """Between two rounds, where the shortest limit is `days`."""
    return min(max(days * DAY_S / 2, _LEAST_S), _MOST_S)
