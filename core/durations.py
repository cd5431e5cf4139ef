"""Times and durations as people type them."""

import re
from datetime import datetime, time, timedelta

from .errors import BadRequest

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_NAMES = {"sec": "s", "second": "s", "min": "m", "minute": "m", "hr": "h", "hour": "h"}
_NAMES |= {"day": "d", "week": "w"}
_PART = re.compile(r"\s*(\d{1,30}(?:\.\d{1,30})?)\s*([a-z]+)\s*")


def parse_moment(text: str, now_ms: int) -> int:
    """Epoch milliseconds for "10m", "1h30m ago", "14:05", an ISO date or an epoch time."""
    words = text.strip().lower().removesuffix("ago").strip()
    try:
        if (seconds := parse_duration(words)) is not None:
            return now_ms - round(seconds * 1000)
        if re.fullmatch(r"\d{9,14}(\.\d+)?|0", words):
            number = float(words)
            return round(number if number >= 10**11 else number * 1000)
        now = datetime.fromtimestamp(now_ms / 1000)
        if re.fullmatch(r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?", words):
            moment = datetime.combine(
                now, time.fromisoformat(words.zfill(len(words) + (words[1] == ":")))
            )
            moment -= timedelta(days=moment > now)  # the last time the clock showed it
        elif words in ("today", "yesterday"):
            moment = datetime.combine(now, time()) - timedelta(days=words == "yesterday")
        else:
            moment = datetime.fromisoformat(words.upper())
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        raise BadRequest(
            f"'{text}' is no time.", "Write it like 30s, 10m, 1h30m, 14:05 or 2026-01-31T14:05."
        ) from None


def parse_duration(text: str) -> float | None:
    """Return the seconds in "500ms", "10s" or "1h30m", or None if it is no such text."""
    words, total, position = text.lower(), 0.0, 0
    while part := _PART.match(words, position):
        unit = part[2] if part[2] in _SECONDS else _NAMES.get(part[2].removesuffix("s"), "")
        if unit not in _SECONDS:
            return None
        total, position = total + float(part[1]) * _SECONDS[unit], part.end()
    return total if position and position == len(words) else None
