"""Making text that a service wrote harmless to show, and short enough to send."""

import re
from collections.abc import Callable

from ...core.logs.ansi import strip_text_escapes

# Control characters but the newline, those that reverse the reading order, and lone surrogates.
_UNSEEN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    return _UNSEEN.sub("", strip_text_escapes(text).replace("\t", " ")).strip()


def units(text: str) -> int:
    """Its length in UTF-16, which is never less than any service's own count."""
    return len(text.encode("utf-16-le")) // 2


def fit(text: str, limit: int, escape: Callable[[str], str] = str) -> str:
    """Escaped, and then no longer than `limit`. The cut comes first, so it splits no escape."""
    if len(text) <= limit and units(whole := escape(text)) <= limit:
        return whole
    fits, too_long = 0, min(len(text), limit)
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        if units(escape(text[:middle])) < limit:
            fits = middle
        else:
            too_long = middle
    return escape(text[:fits]) + "…"
