"""Spotting errors in a flood, without reading most of it."""

import re

from ...core.logs.ansi import strip_escapes
from ...core.logs.levels import Level
from .access import UNTROUBLED_REQUEST
from .classifier import Classifier
from .json_lines import UNTROUBLED_JSON
from .loggers import UNTROUBLED_TEXT
from .prefilter import Suspects
from .reading import ERRORS, Reading

# Floods of these often mention errors in passing, as in `"error":null` or `GET /errors`.
_UNTROUBLED_LINES = re.compile(
    rf"(?:(?:{UNTROUBLED_JSON}|{UNTROUBLED_TEXT}|{UNTROUBLED_REQUEST}).*+\n)*+".encode()
)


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
