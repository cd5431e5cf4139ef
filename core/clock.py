"""Wall-clock time, for labels only. Anything that waits uses monotonic time."""

import time

DAY_S = 86_400


def epoch_ms() -> int:
    return time.time_ns() // 1_000_000


def epoch_us() -> int:
    return time.time_ns() // 1_000


def describe_seconds(seconds: float) -> str:
    """A duration as people say it: "250 ms", "1.6 s", "3 min", "2 h", "5 d"."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 180:
        return f"{round(seconds, 1 if seconds < 10 else 0):g} s"
    if seconds < 2 * 3600:
        return f"{seconds // 60:.0f} min"
    return f"{seconds // 3600:.0f} h" if seconds < 2 * DAY_S else f"{seconds // DAY_S:.0f} d"
