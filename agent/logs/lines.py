"""Cuts a byte stream into whole, masked, valid lines, without an object per line."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ...core.logs.ansi import strip_escapes, whole_escapes
from ...core.logs.masking import Masker

LONGEST_LINE = 2**20
_REDRAWN_LINE = re.compile(rb"^[^\r\n]*+\r.*+", re.MULTILINE)
_MOST_STEPS_BACK = 16


class Cut(NamedTuple):
    text: bytes  # ends in a newline, or is empty
    partial: bool  # that newline is ours: the line goes on in the next piece
    offset: int  # how much of the raw stream this and the earlier cuts account for


class LineCutter:
    def __init__(self, offset: int = 0, mid_line: bool = False) -> None:
        self.offset = offset
        self.pending = b""
        self._mid_line = mid_line  # a piece of the current line has gone out

    @property
    def end(self) -> int:
        return self.offset + len(self.pending)

    def feed(self, data: bytes, masker: Masker) -> list[Cut]:
        """The lines that `data` completes. A line over the limit comes out in pieces."""
        self.pending += data
        cuts = []
        while True:
            if length := self._safe(LONGEST_LINE + 1, masker, _whole_lines):
                cuts.append(self._take(length, masker))
            elif len(self.pending) > LONGEST_LINE:
                # With no safe place at all, as amid endless overlapping secrets, cut anyway:
                # a service whose output is never taken would block.
                length = self._safe(LONGEST_LINE, masker, _whole_piece)
                cuts += self._take_through(
                    length or _whole_characters(self.pending, LONGEST_LINE), masker
                )
            else:
                return cuts

    def flush(self, masker: Masker) -> list[Cut]:
        """The line so far, less whatever may be the start of a secret or of a character."""
        return self._take_through(self._safe(len(self.pending), masker, _whole_piece), masker)

    def finish(self, masker: Masker) -> list[Cut]:
        """The stream has ended, so its last line is whole even with no newline."""
        if not (self.pending or self._mid_line):
            return []
        return [self._take(len(self.pending), masker, final=True)]

    def _safe(self, length: int, masker: Masker, settle: Callable[[bytes, int], int]) -> int:
        """The last place up to `length` that suits both `settle` and the masker, or 0."""
        for _ in range(_MOST_STEPS_BACK):
            length = settle(self.pending, length)
            if (safe := masker.safe_cut(self.pending, length)) == length:
                return length
            length = safe
        return 0

    def _take_through(self, length: int, masker: Masker) -> list[Cut]:
        lines = self._safe(length, masker, _whole_lines)
        return [self._take(each, masker) for each in (lines, length - lines) if each]

    def _take(self, length: int, masker: Masker, final: bool = False) -> Cut:
        raw, self.pending = self.pending[:length], self.pending[length:]
        self.offset += length
        text = masker.mask(raw)
        unfinished = not text.endswith(b"\n")
        if unfinished:
            text += b"\n"
        if b"\r" in text:
            text = _overwrite(text, self._mid_line)
        if not text.isascii():
            text = text.decode(errors="replace").encode()
        self._mid_line = unfinished and not final
        return Cut(text, self._mid_line, self.offset)


def _overwrite(text: bytes, mid_line: bool) -> bytes:
    """Keep what a terminal would show last. A piece that replaces earlier ones starts with CR."""
    text = text.replace(b"\r\n", b"\n")
    if b"\r" not in text:
        return text
    replaces = mid_line and _last_drawn(text, 0, text.index(b"\n"))[0] > 0
    return b"\r" * replaces + _REDRAWN_LINE.sub(
        lambda line: text[slice(*_last_drawn(text, *line.span()))], text
    )


def _last_drawn(data: bytes, start: int, end: int) -> tuple[int, int]:
    """Of the stretches that CRs divide a line into, the last with any text, or else the first."""
    while (back := data.rfind(b"\r", start, end)) >= 0:
        if back + 1 < end and strip_escapes(data[back + 1 : end]):
            return back + 1, end
        end = back
    return start, end


def _whole_lines(data: bytes, length: int) -> int:
    return data.rfind(b"\n", 0, length) + 1


def _whole_piece(data: bytes, length: int) -> int:
    """Back off from half a character or colour code, and from a CR with nothing drawn after it."""
    length = whole_escapes(data, _whole_characters(data, length))
    return _last_drawn(data, _whole_lines(data, length), length)[1]


def _whole_characters(data: bytes, length: int) -> int:
    for back in range(1, min(3, length) + 1):
        byte = data[length - back]
        if byte < 0x80:
            break
        if byte >= 0xC0:
            needed = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
            return length - back if needed > back else length
    return length
