"""Finding errors in a flood of lines, without parsing most of them.

A byte search first finds every line that can start a record of the level, and some others too.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from ...core.logs.ansi import strip_escapes
from ...core.logs.levels import Level
from .access import UNTROUBLED_REQUEST
from .classifier import Classifier
from .json_lines import UNTROUBLED_JSON
from .loggers import UNTROUBLED_TEXT
from .prefixes import PREFIXES
from .reading import ERRORS, Reading
from .table import FORMATS

_FLOOD_BYTES = 2048  # a shorter text is searched for every clue
_COMMONEST_LAST = b"|!()[]*'/:>-_bdghlmnoprstuefaic "
# Floods of these often mention errors in passing, as in `"error":null` or `GET /errors`.
_UNTROUBLED_LINES = re.compile(
    rf"(?:(?:{UNTROUBLED_JSON}|{UNTROUBLED_TEXT}|{UNTROUBLED_REQUEST}).*+\n)*+".encode()
)


class _Clue(NamedTuple):
    """`re` is quick only when a pattern starts with a literal, so words are grouped by one."""

    needs: list[bytes]  # it needs every byte of one of these: to look for a byte costs little
    pattern: re.Pattern[bytes]
    any_case: bool


@cache
def _clues(warnings: bool) -> list[_Clue]:
    tens, hundreds = ("456", "45") if warnings else ("56", "5")
    any_case = [
        ("er", r"er(?:r|g(?<=emerg)|t(?<=alert)|e(?<=severe))"),  # err(or), emerg, alert, severe
        ("crit xception panic", r"c(?:rit|eption|(?<=panic))"),  # crit(ical), exception, panic
        ("fail fat ftl", r"f(?:ail|ata|tl)"),
        *([("wrn", r"wa?rn")] if warnings else []),
    ]
    exact = [
        ('vel"', rf'vel"\s*+:\s*+"?[{tens}]'),  # a numeric level
        ("vel=", rf"vel=[{tens}]"),
        ('"', rf'" [{hundreds}]\d\d'),  # an HTTP status
        ("\\", r"\\u00[4-7]"),  # a letter in disguise, in JSON
    ]
    return [
        _Clue(needs.encode().split(), re.compile(source.encode()), sources is any_case)
        for sources in (any_case, exact)
        for needs, source in sources
    ]


def _needs(pattern: str) -> frozenset[int]:
    """Find bytes that every match of a pattern holds: its literals outside any group or class."""
    atoms = re.findall(r"(\\.|\[(?:\\.|[^\]])+\]|.)([?*+]+|\{[\d,]+\}\+?)?", pattern)
    needed, depth = "", 0
    for atom, repeat in atoms:
        depth += (atom == "(") - (atom == ")")
        if not depth and repeat in ("", "++") and re.fullmatch(r"\\\W|[^.)\[\\§]", atom):
            needed += atom[-1]
    return frozenset(needed.encode())


@cache
def _row_clues(warnings: bool) -> dict[str, frozenset[int]]:
    clues = [clue for row in FORMATS for clue in row.clues]
    clues += [clue for row in FORMATS for clue in row.warning_clues if warnings]
    return {clue: _needs(clue) for clue in clues}


_PREFIX_NEEDS = {prefix: _needs(prefix) for prefix in PREFIXES}


@cache
def _telling_bytes(warnings: bool) -> bytes:
    """Choose one byte that each clue and prefix needs, a rare one, since each is a scan."""
    needs = [*_row_clues(warnings).values(), *_PREFIX_NEEDS.values()]
    return bytes({min(each, key=lambda byte: _COMMONEST_LAST.find(byte)) for each in needs if each})


@lru_cache(1024)
def _line_starts(absent: bytes, warnings: bool) -> re.Pattern[bytes] | None:
    """Join the table's clues into one search, less those that need a byte which is absent."""
    start, prefixes = (
        [pattern for pattern, needs in patterns.items() if needs.isdisjoint(absent)]
        for patterns in (_row_clues(warnings), _PREFIX_NEEDS)
    )
    if not start:
        return None
    # A choice that begins with a character or a class is ruled out at almost no cost.
    clue = "|".join(start).replace("§", "[45]" if warnings else "5")
    clue += rf"|[ \t][ \t]*+(?:{clue})"
    inner = "".join(f"{prefix} |" for prefix in prefixes)
    prefixed = "".join(f"|{prefix} (?:{inner})(?:{clue})" for prefix in prefixes)
    return re.compile(rf"\n(?:{clue}{prefixed})".encode())


def _has_letters(text: bytes, word: bytes) -> bool:
    return all(a in text or b in text for a, b in zip(word, word.upper(), strict=True))


class Suspects:
    """`text` has no colour codes, and a newline at each end."""

    def __init__(self, text: bytes, *, warnings: bool = False) -> None:
        self._text = text
        self._searches: list[tuple[re.Pattern[bytes], bytes]] = []
        flood = len(text) > _FLOOD_BYTES
        lowered = b""
        for needs, pattern, any_case in _clues(warnings):
            if not flood or any(_has_letters(text, word) for word in needs):
                if any_case and not lowered:
                    lowered = text.lower()
                self._searches.append((pattern, lowered if any_case else text))
        tried = _telling_bytes(warnings) if flood else b""
        if starts := _line_starts(bytes(byte for byte in tried if byte not in text), warnings):
            self._searches.append((starts, text))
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
