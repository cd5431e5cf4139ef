"""Cuts a byte stream into whole, masked, valid lines, without an object per line."""

import re
from typing import NamedTuple

from ...core.logs.masking import Masker

LONGEST_LINE = 2**20
_RETURNS_AT_END = re.compile(rb"(?<!\r)\r+(?:\x1b\[[0-9;]*K)?\n")
_OVERWRITTEN = re.compile(rb"^[^\n]*\r", re.MULTILINE)


class Cut(NamedTuple):
    text: bytes  # ends in a newline, or is empty
    partial: bool  # that newline is ours: the line goes on in the next piece
    offset: int  # how much of the raw stream this and the earlier cuts account for


class LineCutter:
    def __init__(self, offset: int = 0) -> None:
        self.offset = offset
        self.pending = b""
        self._mid_line = False  # a piece of the current line has gone out

    @property
    def end(self) -> int:
        return self.offset + len(self.pending)

    def feed(self, data: bytes, masker: Masker) -> list[Cut]:
        """The lines that `data` completes. A line over the limit comes out in pieces."""
        self.pending += data
        cuts = []
        while True:
            newline = self.pending.rfind(b"\n", 0, LONGEST_LINE + 1)
            if (length := self._whole_lines(newline + 1, masker)) > 0:
                cuts.append(self._take(length, masker))
            elif len(self.pending) > LONGEST_LINE and (length := self._safe(LONGEST_LINE, masker)):
                cuts += self._take_through(length, masker)
            else:
                return cuts

    def flush(self, masker: Masker) -> list[Cut]:
        """The line so far, less whatever may be the start of a secret or of a character."""
        length = self._safe(len(self.pending.rstrip(b"\r")), masker)
        return self._take_through(length, masker) if length else []

    def finish(self, masker: Masker) -> list[Cut]:
        """The stream has ended, so its last line is whole even with no newline."""
        if not self.pending:
            return []
        return [self._take(len(self.pending), masker, final=True)]

    def _whole_lines(self, length: int, masker: Masker) -> int:
        while (safe := masker.safe_cut(self.pending, length)) != length:
            length = self.pending.rfind(b"\n", 0, safe) + 1
        return length

    def _safe(self, length: int, masker: Masker) -> int:
        while (
            safe := _whole_characters(self.pending, masker.safe_cut(self.pending, length))
        ) < length:
            length = safe
        return length

    def _take_through(self, length: int, masker: Masker) -> list[Cut]:
        lines = self._whole_lines(self.pending.rfind(b"\n", 0, length) + 1, masker)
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
    text = _RETURNS_AT_END.sub(b"\n", text)
    replaces = mid_line and b"\r" in text[: text.index(b"\n")]
    return b"\r" * replaces + _OVERWRITTEN.sub(b"", text)


def _whole_characters(data: bytes, length: int) -> int:
    """Back off to before a UTF-8 character or a colour code that `length` would split."""
    for back in range(1, min(3, length) + 1):
        byte = data[length - back]
        if byte < 0x80:
            break
        if byte >= 0xC0:
            needed = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
            return length - back if needed > back else length
    escape = data.rfind(b"\x1b", max(0, length - 32), length)
    return (
        escape
        if escape >= 0 and re.fullmatch(rb"\x1b(\[[0-9;?]*)?", data[escape:length])
        else length
    )
