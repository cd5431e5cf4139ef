"""Conditions on JSON lines, settled by decoding only the members that they name."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any, TypedDict, cast

import msgspec

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import LogChunk, Stream
from ..formats.json_lines import may_nest_too_deep
from .matcher import Condition

_BRACE = ord("{")
_LONGEST = 4300  # Python refuses an integer with more digits, and msgspec would skip it


class JsonFilter:
    """It agrees with the `Classifier`, and leaves to that whatever is not plainly an object."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self._conditions = conditions
        names = {name: Any for condition in conditions for name in condition.members}
        members: Any = cast(Any, TypedDict)("Members", names, total=False)
        self._decode = msgspec.json.Decoder(members).decode
        self._after_object: tuple[Stream, int] | None = None  # where the last chunk ended in one

    def sift(self, chunk: LogChunk, indexes: Sequence[int]) -> tuple[list[int], list[int]]:
        """Give the lines that meet the conditions, and those that may."""
        lines = BytesIO(strip_escapes(chunk.text).removeprefix(b"\r")).readlines()
        decoded = dict(zip(indexes, self._decoded(map(lines.__getitem__, indexes)), strict=True))
        decoded[-1] = {} if self._after_object == (chunk.stream, chunk.seq) else None
        ends_in_object = decoded.get(chunk.count - 1) is not None
        self._after_object = (chunk.stream, chunk.end) if ends_in_object else None
        unsure, holding = [index for index in indexes if decoded[index] is None], indexes
        for condition in self._conditions:
            holding = [index for index in holding if condition.holds(decoded[index])]
        met: list[int] = []
        for index in holding:
            # A trace may quote an object, which then has no fields, but never two in a row.
            if index - 1 not in decoded:
                decoded[index - 1] = next(self._decoded([lines[index - 1]]))
            doubt = decoded[index - 1] is None or may_nest_too_deep(lines[index].decode("latin-1"))
            (unsure if doubt else met).append(index)
        return met, sorted(unsure)

    def _decoded(self, lines: Iterable[bytes]) -> Iterator[dict[str, Any] | None]:
        decode = self._decode
        for line in lines:
            try:
                yield decode(line) if line[0] == _BRACE and len(line) <= _LONGEST else None
            except (ValueError, RecursionError):
                yield None
