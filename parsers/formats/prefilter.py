"""Finds, at the speed of a byte search, the few lines of a chunk that deserve a closer look.

Every line that can start a record of the level asked for is found, and some others are too.
"""

import re
from functools import cache
from typing import NamedTuple

from .traces import NODE_LOCATION


class _Clue(NamedTuple):
    """`re` is quick only when a pattern starts with a literal, so words are grouped by one."""

    needs: bytes  # bytes that it can't match without: to look for one costs next to nothing
    pattern: re.Pattern[bytes]
    any_case: bool


@cache
def _clues(warnings: bool) -> list[_Clue]:
    tens, hundreds, initials = ("456", "45", "WEF") if warnings else ("56", "5", "EF")
    any_case = [
        ("er", r"er(?:r|g(?<=emerg)|t(?<=alert)|e(?<=severe))"),  # err(or), emerg, alert, severe
        ("ci", r"c(?:rit|eption|(?<=panic))"),  # crit(ical), exception, panic
        ("f", r"f(?:ail|ata|tl)"),
        *([("wrn", r"wa?rn")] if warnings else []),
    ]
    exact = [
        ('v"', rf'vel"\s*+:\s*+"?[{tens}]'),  # a numeric level
        ("v=", rf"vel=[{tens}]"),
        ('"', rf'" [{hundreds}]\d\d'),  # an HTTP status
        ("\\", r"\\u00[4-7]"),  # a letter in disguise, in JSON
        (
            "\n",
            rf"\n(?:[{initials}]\d\d\d\d|Traceback |  File \"|[ \t]*+thread '"
            rf"|Completed [{hundreds}]|{NODE_LOCATION})",
        ),
        *([("#", " # ")] if warnings else []),  # Redis
    ]
    return [
        _Clue(needs.encode(), re.compile(source.encode()), sources is any_case)
        for sources in (any_case, exact)
        for needs, source in sources
    ]


class Suspects:
    """`text` has no colour codes, and a newline at each end."""

    def __init__(self, text: bytes, *, warnings: bool = False) -> None:
        self._text = text
        lowered = text.lower()
        self._searches: list[tuple[re.Pattern[bytes], bytes]] = []
        for needs, pattern, any_case in _clues(warnings):
            haystack = lowered if any_case else text
            if all(byte in haystack for byte in needs):
                self._searches.append((pattern, haystack))
        self._found = [0] * len(self._searches)  # for each search, a place within its next line

    def first_from(self, position: int) -> int | None:
        """The start of the first suspect at or after `position`, the start of a line."""
        nowhere = len(self._text)
        for index, found in enumerate(self._found):
            if found < position:
                pattern, haystack = self._searches[index]
                match = pattern.search(haystack, position - 1)
                self._found[index] = match.start() + 1 if match else nowhere
        first = min(self._found, default=nowhere)
        return self._text.rfind(b"\n", 0, first) + 1 if first < nowhere else None
