"""Terminal escape sequences in log text."""

import re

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


def strip_escapes(data: bytes) -> bytes:
    return _IN_BYTES.sub(b"", data) if b"\x1b" in data else data


def strip_text_escapes(text: str) -> str:
    return _IN_TEXT.sub("", text) if "\x1b" in text else text


def keep_only_colours(data: bytes) -> bytes:
    """Drop whatever would let a service clear, retitle or otherwise drive the reader's terminal."""
    return _BUT_COLOURS.sub(b"", data)
