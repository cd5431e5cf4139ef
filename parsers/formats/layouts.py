"""Fields from a regular expression's named groups."""

import re

from .reading import Fields

_NUMBERS = frozenset({"status", "bytes", "pid", "tid", "line", "connection", "duration_ms"})


def fields_of(match: re.Match[str]) -> Fields:
    """Groups that took no part, or hold the "-" of an access log, are left out."""
    return {
        name: (float(value) if "." in value else int(value)) if name in _NUMBERS else value
        for name, value in match.groupdict().items()
        if value and value != "-"
    }
