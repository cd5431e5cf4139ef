"""How often retention is enforced."""

_SECONDS_IN_A_DAY = 86_400
_LEAST_S, _MOST_S = 5.0, 3600.0

# After a limit changes. An editor may save "3" on the way to "365".
GRACE_S = 10.0


def pause_for(days: float) -> float:
    """Between two rounds, where the shortest limit is `days`."""
    return min(max(days * _SECONDS_IN_A_DAY / 2, _LEAST_S), _MOST_S)
