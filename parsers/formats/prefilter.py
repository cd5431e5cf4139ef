"""Finds, at the speed of a byte search, the few lines of a chunk that deserve a closer look.

Every line that can start a record of the level asked for is found, and some others are too.
"""

import re
from collections.abc import Iterator

from .traces import NODE_LOCATION

# Searched for in lower-cased text.
_ERROR_WORDS = (
    *(b"err", b"fata", b"fail", b"panic", b"crit"),
    *(b"exception", b"emerg", b"alert", b"severe"),
)
_WARNING_WORDS = (*_ERROR_WORDS, b"warn", b"wrn", b" # ")


def _patterns(digits: str, statuses: str, initials: str) -> list[tuple[bytes, re.Pattern[bytes]]]:
    """Each with a byte that it can't match without, since one byte is by far the quickest search."""
    line_start = (
        rf"\n(?:[{initials}]\d\d\d\d|[ \t]*+(?:Traceback |thread ')|  File \"|Completed [{statuses}]"
        rf"|{NODE_LOCATION})"
    )
    sources = [
        ("\n", line_start),
        ('"', rf'"(?: [{statuses}]\d\d|level"\s*+:\s*+[{digits}])'),
        ("=", rf"=(?<=level=)[{digits}]"),
        ("\\", r"\\u00[4-7]"),  # a letter in disguise, in JSON
    ]
    return [(byte.encode(), re.compile(source.encode())) for byte, source in sources]


class Prefilter:
    def __init__(self, *, warnings: bool) -> None:
        self._words = _WARNING_WORDS if warnings else _ERROR_WORDS
        self._patterns = _patterns(*(("456", "45", "WEF") if warnings else ("56", "5", "EF")))

    def suspects(self, text: bytes) -> Iterator[int]:
        """Where such lines start, in no order. `text` has no colours, and a newline at each end."""
        lowered = text.lower()
        for word in self._words:
            found = lowered.find(word)
            while found >= 0:
                yield text.rfind(b"\n", 0, found) + 1
                found = lowered.find(word, text.find(b"\n", found))
        for byte, pattern in self._patterns:
            if byte in text:
                for match in pattern.finditer(text):
                    yield text.rfind(b"\n", 0, match.start() + 1) + 1
