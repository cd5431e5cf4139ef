"""Cutting and joining the blocks that describe a run of lines."""

import json

from ...core.logs.levels import NO_MARK
from ..formats.json_lines import parse_object
from .protocol import Lines


def split(lines: Lines, count: int) -> tuple[Lines, Lines]:
    """The first `count` lines, and the rest."""
    if count >= len(lines.marks):
        return lines, Lines()
    text, raw, fields = (_cut(block, count) for block in (lines.text, lines.raw, lines.fields))
    return (
        Lines(text[0], raw[0], lines.marks[:count], fields[0]),
        Lines(text[1], raw[1], lines.marks[count:], fields[1]),
    )


def join(pieces: list[Lines]) -> Lines:
    if len(pieces) == 1:
        return pieces[0]
    fields = b""
    if any(piece.fields for piece in pieces):
        fields = b"".join(piece.fields or b"\n" * len(piece.marks) for piece in pieces)
    text = b"".join(piece.text for piece in pieces)
    return Lines(text, b"", b"".join(piece.marks for piece in pieces), fields)


def unmarked(count: int) -> bytes:
    return bytes([NO_MARK]) * count


def with_colours(coloured: bytes, plain: bytes, parsed: bytes) -> bytes:
    """`parsed`, with each line that is still as in `plain` taken from `coloured`."""
    rows = zip(coloured.split(b"\n"), plain.split(b"\n"), parsed.split(b"\n"), strict=True)
    return b"\n".join([original if before == after else after for original, before, after in rows])


def well_formed(fields: bytes) -> bytes:
    """JSON.stringify escapes half of a surrogate pair, which no reader could write as UTF-8."""
    if b"\\" not in fields or b"\\ud" not in fields:
        return fields
    return b"\n".join(
        json.dumps(parse_object(line.decode()) or {}).encode() if b"\\ud" in line else line
        for line in fields.split(b"\n")
    )


def _cut(block: bytes, count: int) -> tuple[bytes, bytes]:
    rest = block.split(b"\n", count)[-1]
    return block[: len(block) - len(rest)], rest
