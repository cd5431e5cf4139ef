"""Finding errors in a flood of lines, without parsing most of them.

A byte search first finds every line that can start a record of the level, and some others too.
"""

import re
from functools import cache
from typing import NamedTuple

from ...core.logs.ansi import strip_escapes
from ...core.logs.levels import Level
from .access import UNTROUBLED_REQUEST
from .classifier import Classifier
from .json_lines import UNTROUBLED_JSON
from .loggers import UNTROUBLED_TEXT
from .reading import ERRORS, Reading
from .traces import NODE_LOCATION

# Floods of these often mention errors in passing, as in `"error":null` or `GET /errors`.
_UNTROUBLED_LINES = re.compile(
    rf"(?:(?:{UNTROUBLED_JSON}|{UNTROUBLED_TEXT}|{UNTROUBLED_REQUEST}).*+\n)*+".encode()
)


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


class ErrorSpotter:
    """Finds what a `Classifier` would, in the chunks of one stream of one service."""

    def __init__(self) -> None:
        self._classifier = Classifier(fields=False)

    def scan(self, text: bytes) -> list[int]:
        """The indexes of the lines that start an error. `text` is whole lines."""
        text = _framed(text)
        classifier, suspects = self._classifier, Suspects(text)
        errors: list[int] = []
        position, index = 1, 0
        while position < len(text):
            if not classifier.in_error:
                start = _next_suspect(text, suspects, position)
                if start is None:
                    break
                index += text.count(b"\n", position, start)
                position = start
            end = text.index(b"\n", position)
            reading = classifier.read(text[position:end].decode("utf-8", "replace"))
            if reading.level in ERRORS and not reading.continues:
                errors.append(index)
            position, index = end + 1, index + 1
        return errors


class TroubleReader:
    """Reads, as a `Classifier` would, just the warnings or errors of one stream of one service."""

    def __init__(self, level: Level, *, fields: bool) -> None:
        self.in_record = False  # the next line may belong to one of them
        self._levels = level.and_worse()
        self._classifier = Classifier(fields=fields)

    def scan(self, text: bytes) -> dict[int, Reading]:
        """The lines of that level or worse, by index. `text` is whole lines."""
        text = _framed(text)
        suspects = Suspects(text, warnings=Level.WARN in self._levels)
        found: dict[int, Reading] = {}
        position, index = 1, 0
        while position < len(text):
            if not self.in_record:
                if (start := _next_suspect(text, suspects, position)) is None:
                    break
                index += text.count(b"\n", position, start)
                position = start
            end = text.index(b"\n", position)
            reading = self._classifier.read(text[position:end].decode("utf-8", "replace"))
            self.in_record = reading.level in self._levels or self._classifier.in_error
            if reading.level in self._levels:
                found[index] = reading
            position, index = end + 1, index + 1
        return found


def may_reach(text: bytes, level: Level) -> bool:
    """False only if no line of `text` can start a record of `level` or worse."""
    if level not in ERRORS and level is not Level.WARN:
        return bool(text)
    text = _framed(text)
    return _next_suspect(text, Suspects(text, warnings=level is Level.WARN), 1) is not None


def _framed(text: bytes) -> bytes:
    text = b"\n" + strip_escapes(text)
    return text if text.endswith(b"\n") else text + b"\n"


def _next_suspect(text: bytes, suspects: Suspects, position: int) -> int | None:
    while (start := suspects.first_from(position)) is not None:
        untroubled = _UNTROUBLED_LINES.match(text, start)
        if not untroubled or untroubled.end() == start:
            return start
        position = untroubled.end()
    return None
