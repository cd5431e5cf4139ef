"""Which lines have the text or the pattern that a filter asks for."""

import re

from ...core.logs.ansi import strip_escapes
from ...core.logs.query import LogFilter
from .patterns import compile_pattern, required_text, time_limit

_FEW = 64


class Matcher:
    """It sees lines without their colour codes."""

    def __init__(self, wanted: LogFilter) -> None:
        self._patterns: list[re.Pattern[str]] = []
        self._needles: list[bytes] = []
        self._folded_needles: list[bytes] = []
        if wanted.text and wanted.ignore_case and not wanted.text.isascii():
            self._patterns.append(re.compile(re.escape(wanted.text), re.IGNORECASE))
        elif wanted.text:
            self._require(wanted.text, wanted.ignore_case)
        if wanted.pattern:
            pattern = compile_pattern(wanted.pattern, wanted.ignore_case)
            self._patterns.append(pattern)
            self._require(required_text(pattern), bool(pattern.flags & re.IGNORECASE), pattern)

    def _require(self, text: str, fold: bool, pattern: re.Pattern[str] | None = None) -> None:
        if not text or (pattern and pattern.flags & re.VERBOSE) or (fold and not text.isascii()):
            return
        needle = text.encode(errors="replace")
        (self._folded_needles if fold else self._needles).append(needle.lower() if fold else needle)

    def __bool__(self) -> bool:
        return bool(self._patterns or self._needles or self._folded_needles)

    def may_match(self, text: bytes) -> bool:
        if not (self._needles or self._folded_needles):
            return True
        text = strip_escapes(text)
        if not all(needle in text for needle in self._needles):
            return False
        return all(needle in text.lower() for needle in self._folded_needles)

    def matching_lines(self, text: bytes) -> list[int]:
        text = strip_escapes(text).removeprefix(b"\r")
        found: set[int] | None = None
        for needles, fold in ((self._needles, False), (self._folded_needles, True)):
            for needle in needles:
                hits = lines_holding(needle, text.lower() if fold else text)
                found = set(hits) if found is None else found.intersection(hits)
        indexes = sorted(found) if found is not None else range(text.count(b"\n"))
        if self._patterns and indexes:
            lines = text.decode(errors="replace").split("\n")
            for pattern in self._patterns:
                with time_limit(pattern):
                    indexes = [index for index in indexes if pattern.search(lines[index])]
        return list(indexes)


def lines_holding(needle: bytes, text: bytes) -> list[int]:
    found: list[int] = []
    index = position = 0
    while b"\n" not in needle and (hit := text.find(needle, position)) >= 0:
        if len(found) == _FEW:  # to split is quicker when most lines hold it
            rest = enumerate(text[position:].split(b"\n"), index)
            return found + [index for index, line in rest if needle in line]
        found.append(index + text.count(b"\n", position, hit))
        index, position = found[-1] + 1, text.index(b"\n", hit) + 1
    return found
