"""Finding errors in a flood of lines, without parsing most of them.

A byte search first finds every line that can start a record of the level, and some others too.
"""

import re
from bisect import bisect_left, bisect_right
from functools import cache, partial

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import count_lines
from ...core.logs.levels import Level
from ...core.logs.patterns import PatternSet
from .access import FAILED_REQUEST, UNTROUBLED_REQUEST
from .classifier import Classifier
from .json_lines import ERROR_JSON, UNTROUBLED_JSON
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
_ENDS_FRAMES = re.compile(f"{UNTROUBLED_JSON}|{UNTROUBLED_REQUEST}".encode())
# An error that the next line ends, so that the classifier need see neither.
_LONE_ERROR = re.compile(
    rf"(?:{ERROR_JSON}|{FAILED_REQUEST}).*+\n(?:{UNTROUBLED_JSON}|{UNTROUBLED_REQUEST})".encode()
)
_ERROR = Reading(Level.ERROR, None, False)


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


class _Suspects:
    """The lines that may open a record of the level. In a quiet log, most lines may."""

    def __init__(self, text: bytes, *, warnings: bool = False) -> None:
        self._text = text
        (clues := _clues(warnings)).expect(len(text))
        self._ends = sorted(end for end, _ in clues.matches(text)) if clues.is_compiled else None

    def first_from(self, position: int) -> int | None:
        """Find the start of the first one at or after `position`, the start of a line."""
        text, ends = self._text, self._ends
        while (start := position) < len(text):
            if ends is not None:
                if (at := bisect_right(ends, position)) == len(ends):
                    return None
                start = text.rfind(b"\n", 0, ends[at] - 1) + 1
            untroubled = _UNTROUBLED_LINES.match(text, start)
            if not untroubled or (position := untroubled.end()) == start:
                return start
        return None


def _first_from(starts: list[int], position: int) -> int | None:
    return starts[at] if (at := bisect_left(starts, position)) < len(starts) else None


class ErrorSpotter:
    """Finds what a `Classifier` would, in the chunks of one stream of one service."""

    def __init__(self) -> None:
        self._reader = TroubleReader(Level.ERROR, fields=False)

    def scan(self, text: bytes) -> dict[int, int]:
        """Find the lines that start an error: by index, each one's offset without colour codes."""
        found = self._reader.scan(text, frames=False)
        return {index: start for index, start, reading in found if not reading.continues}


class TroubleReader:
    """Reads, as a `Classifier` would, just the warnings or errors of one stream of one service."""

    def __init__(self, level: Level, *, fields: bool) -> None:
        self.in_record = False  # the next line may belong to one of them
        self._levels = level.and_worse()
        self._takes_lone_errors = not fields and Level.ERROR in self._levels
        self._classifier = Classifier(fields=fields)

    def scan(
        self, text: bytes, *, frames: bool = True, starts: list[int] | None = None
    ) -> list[tuple[int, int, Reading]]:
        """Give the index, offset and reading of each line of that level or worse.

        `text` is whole lines. Without `frames`, those of stack traces may be left out. `starts`
        are the offsets of all the lines that start such a record, if they are known.
        """
        text, classifier = _bare(text), self._classifier
        if starts is None:
            first_from = _Suspects(text, warnings=Level.WARN in self._levels).first_from
        else:
            first_from = partial(_first_from, starts)
        found: list[tuple[int, int, Reading]] = []
        position = index = 0
        while (start := position) < len(text):
            if self.in_record:
                start = start if frames else classifier.pass_frames(text, start)
                if classifier.in_frames and _ENDS_FRAMES.match(text, start):
                    classifier.end_record()
                    self.in_record = False
            if not self.in_record:
                start = first_from(start)
            if start is None or start >= len(text):
                break
            if start > position:
                index += count_lines(text[position:start])
            end = text.index(b"\n", start)
            if self._takes_lone_errors and not self.in_record and _LONE_ERROR.match(text, start):
                found.append((index, start, _ERROR))
            else:
                reading = classifier.read(text[start:end].decode("utf-8", "replace"))
                self.in_record = reading.level in self._levels or classifier.in_error
                if reading.level in self._levels:
                    found.append((index, start, reading))
            position, index = end + 1, index + 1
        return found


def may_reach(text: bytes, level: Level) -> bool:
    """False only if no line of `text` can start a record of `level` or worse."""
    if level not in ERRORS and level is not Level.WARN:
        return bool(text)
    return _Suspects(_bare(text), warnings=level is Level.WARN).first_from(0) is not None


def _bare(text: bytes) -> bytes:
    text = strip_escapes(text)
    return text if text.endswith(b"\n") or not text else text + b"\n"
