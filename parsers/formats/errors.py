"""Spotting errors in a flood, without reading most of it."""

from ...core.logs.ansi import strip_escapes
from ...core.logs.levels import Level
from .classifier import Classifier
from .prefilter import Prefilter
from .reading import ERRORS

_ERRORS = Prefilter(warnings=False)
_WARNINGS = Prefilter(warnings=True)


class ErrorSpotter:
    """Finds what a `Classifier` would, in the chunks of one stream of one service."""

    def __init__(self) -> None:
        self._classifier = Classifier()

    def scan(self, text: bytes) -> list[int]:
        """The indexes of the lines that start an error. `text` is whole lines."""
        text = b"\n" + strip_escapes(text)
        classifier = self._classifier
        suspects = iter(sorted(set(_ERRORS.suspects(text))))
        errors: list[int] = []
        position, index = 1, 0
        while position < len(text):
            if not classifier.in_error:
                start = next((start for start in suspects if start >= position), None)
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


def may_reach(text: bytes, level: Level) -> bool:
    """False only if no line of `text` can start a record of `level` or worse."""
    if level not in ERRORS and level is not Level.WARN:
        return bool(text)
    prefilter = _ERRORS if level in ERRORS else _WARNINGS
    return any(prefilter.suspects(b"\n" + strip_escapes(text) + b"\n"))
