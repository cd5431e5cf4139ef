"""Conditions on JSON lines, settled by decoding only the members that they name."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from itertools import compress
from operator import attrgetter, itemgetter
from typing import Any, TypedDict, cast

import msgspec

from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import LogChunk, Stream
from ..formats.json_lines import may_nest_too_deep
from .matcher import ABSENT, Condition

_BRACE = ord("{")
_LONGEST = 4300  # Python refuses an integer with more digits, and msgspec would skip it


class JsonFilter:
    """It agrees with the `Classifier`, and leaves to that whatever is not plainly an object."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self._conditions = conditions
        names = {name: Any for condition in conditions for name in condition.members}
        members: Any
        self._getters: list[Callable[[Any], Any]]
        if any("." in name for name in names):
            members = cast(Any, TypedDict)("Members", names, total=False)
            self._getters = [condition.value_in for condition in conditions]
        else:  # a struct is made in half the time of a dict
            slots = {name: f"member{index}" for index, name in enumerate(names)}
            fields = [
                (slot, Any, msgspec.field(default=ABSENT, name=name))
                for name, slot in slots.items()
            ]
            members = msgspec.defstruct("Members", cast(Any, fields), gc=False)
            self._getters = [attrgetter(slots[condition.members[0]]) for condition in conditions]
        self._no_object = members()
        self._decode = msgspec.json.Decoder(members).decode
        self._after_object: tuple[Stream, int] | None = None  # where the last chunk ended in one

    def sift(self, chunk: LogChunk, indexes: Sequence[int]) -> tuple[list[int], list[int]]:
        """Give the lines that meet the conditions, and those that may."""
        lines = BytesIO(strip_escapes(chunk.text).removeprefix(b"\r")).readlines()
        chosen = lines if len(indexes) == len(lines) else [lines[index] for index in indexes]
        objects, unsure = self._decode_all(chosen), []
        all_objects = objects is not None and chosen is lines
        if objects is None:
            objects = list(map(self._decode_one, chosen))
            unsure = [
                at for at, each in zip(indexes, objects, strict=True) if each is self._no_object
            ]
        for condition, getter in zip(self._conditions, self._getters, strict=True):
            verdicts = condition.holds_for_each(map(getter, objects))
            indexes, objects = list(compress(indexes, verdicts)), list(compress(objects, verdicts))
        met: list[int] = []
        last_object = -1 if self._after_object == (chunk.stream, chunk.seq) else -2
        for index in indexes:
            # A trace may quote an object, which then has no fields, but never two in a row.
            sure = last_object == index - 1 or (
                index and (all_objects or self._is_object(lines[index - 1]))
            )
            sure = sure and not may_nest_too_deep(lines[index].decode("latin-1"))
            (met if sure else unsure).append(index)
            last_object = index
        self._after_object = (chunk.stream, chunk.end) if self._is_object(lines[-1]) else None
        return met, sorted(unsure)

    def _is_object(self, line: bytes) -> bool:
        return self._decode_one(line) is not self._no_object

    def _decode_one(self, line: bytes) -> Any:
        try:
            return (
                self._decode(line)
                if line[0] == _BRACE and len(line) <= _LONGEST
                else self._no_object
            )
        except (ValueError, RecursionError):
            return self._no_object

    def _decode_all(self, lines: list[bytes]) -> list[Any] | None:
        """Decode lines that are all objects with no step in Python for each."""
        if set(map(itemgetter(0), lines)) == {_BRACE} and max(map(len, lines)) <= _LONGEST:
            with suppress(ValueError, RecursionError):
                return list(map(self._decode, lines))
        return None
