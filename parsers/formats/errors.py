"""Finding errors in a flood of lines, without parsing most of them.

A byte search first finds every line that can start a record of the level, and some others too.
"""

import re
from functools import cache

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import count_lines
from ...core.logs.levels import Level
from ...core.logs.patterns import PatternSet
from .access import UNTROUBLED_REQUEST
from .classifier import Classifier
from .json_lines import UNTROUBLED_JSON
from .loggers import UNTROUBLED_TEXT
from .reading import ERRORS, Reading
from .table import FORMATS

# Any "err", but for those of `GET /errors` and `"error":null`, which floods are full of.
_ERR = r"""(?:^|[^/])(?i:err(?:[^o]|o[^r]|or[^"]|or"[^:]|or":(?-i:[^n ]| [^n])))"""
_WORDS = "emerg alert severe crit ception panic fail fata ftl"
# These settle their level early, whatever they go on to mention.
_UNTROUBLED_LINES = re.compile(
    rf"(?:(?:{UNTROUBLED_JSON}|{UNTROUBLED_TEXT}|{UNTROUBLED_REQUEST}).*+\n)*+".encode()
)


@cache
def _clues(warnings: bool) -> PatternSet:
    tens, hundreds = ("[456]", "[45]") if warnings else ("[56]", "5")
    clues = [
        _ERR,
        *(f"(?i){word}" for word in _WORDS.split() + ["warn", "wrn"] * warnings),
        rf'vel": ?"?{tens}',  # a numeric level
        *(r'vel"[ \t\r]', r'vel": ?[\t\r]', 'vel":  '),  # or any that is oddly spaced
        f"vel={tens}",
        r'" §\d\d',  # an HTTP status
        r"\\u00[4-7]",  # a letter in disguise, in JSON
        *(clue for row in FORMATS for clue in row.clues),
        *(clue for row in FORMATS for clue in row.warning_clues if warnings),
    ]
    return PatternSet(lambda: [clue.replace("§", hundreds).encode() for clue in clues])


class ErrorSpotter:
    """Finds what a `Classifier` would, in the chunks of one stream of one service."""

    def __init__(self) -> None:
        self._classifier = Classifier(fields=False)

    def scan(self, text: bytes) -> list[int]:
        """The indexes of the lines that start an error. `text` is whole lines."""
        text, classifier = _bare(text), self._classifier
        _clues(False).expect(len(text))
        errors: list[int] = []
        position = index = 0
        while position < len(text):
            if not classifier.in_error:
                if (start := _next_suspect(text, position, False)) is None:
                    break
            elif (start := classifier.pass_frames(text, position)) == len(text):
                break
            index += count_lines(text[position:start])
            end = text.index(b"\n", start)
            reading = classifier.read(text[start:end].decode("utf-8", "replace"))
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
        text, warnings = _bare(text), Level.WARN in self._levels
        _clues(warnings).expect(len(text))
        found: dict[int, Reading] = {}
        position = index = 0
        while position < len(text):
            if not self.in_record:
                if (start := _next_suspect(text, position, warnings)) is None:
                    break
                index += count_lines(text[position:start])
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
    _clues(level is Level.WARN).expect(len(text))
    return _next_suspect(_bare(text), 0, level is Level.WARN) is not None


def _bare(text: bytes) -> bytes:
    text = strip_escapes(text)
    return text if text.endswith(b"\n") or not text else text + b"\n"


def _next_suspect(text: bytes, position: int, warnings: bool) -> int | None:
    """Find the start of the next line that may open a record. In a quiet log, most lines may."""
    clues = _clues(warnings)
    while position < len(text):
        start = position
        if clues.is_compiled:
            if (end := clues.first_end(text, position)) is None:
                return None
            start = text.rfind(b"\n", 0, end - 1) + 1
        untroubled = _UNTROUBLED_LINES.match(text, start)
        if not untroubled or (position := untroubled.end()) == start:
            return start
    return None
