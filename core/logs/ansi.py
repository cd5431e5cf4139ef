"""Terminal escape sequences in log text."""

import re
from bisect import bisect_right

# CSI (colours, cursor moves), then strings such as titles and links, then the short forms.
# None spans a line, so a whole chunk can be cleaned at once.
_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])?"
_IN_BYTES = re.compile(_SEQUENCE.encode())
_IN_TEXT = re.compile(_SEQUENCE)
_BUT_COLOURS = re.compile(
    rb"(?!\x1b\[[0-9;:]*m)"
    + _SEQUENCE.encode()
    + rb"|[\x00-\x08\x0b-\x1a\x1c-\x1f]|\xc2[\x80-\x9f]"
)
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+|[\]PX^_][^\x07\x1b\n]*+|[ -/]*+)")
_LONGEST_SEQUENCE = 4096  # that is worth waiting for; a link can be long


class Uncoloured:
    """Text without its escapes, which can tell where each of its bytes stood among them."""

    def __init__(self, data: bytes) -> None:
        self.text = strip_escapes(data)
        self._places, self._removed = [0], [0]
        for found in _IN_BYTES.finditer(data):
            self._places.append(found.start() - self._removed[-1])
            self._removed.append(found.end() - self._places[-1])

    def origin(self, index: int) -> int:
        return index + self._removed[bisect_right(self._places, index) - 1]


def whole_escapes(data: bytes, length: int) -> int:
    """Back off to before a sequence that is unfinished at `length`."""
    start = data.rfind(b"\x1b", max(0, length - _LONGEST_SEQUENCE), length)
    return start if start >= 0 and _UNFINISHED.fullmatch(data, start, length) else length


def strip_escapes(data: bytes) -> bytes:
    return _IN_BYTES.sub(b"", data) if b"\x1b" in data else data


def strip_text_escapes(text: str) -> str:
    return _IN_TEXT.sub("", text) if "\x1b" in text else text


def keep_only_colours(data: bytes) -> bytes:
    """Drop whatever would let a service clear, retitle or otherwise drive the reader's terminal."""
    return _BUT_COLOURS.sub(b"", data)
