"""A level or fields that a user's parser set replace the built-in ones."""

import json
from collections.abc import Sequence
from typing import Any

from ..core.logs.chunk import Reading
from ..core.logs.levels import LEVEL_OF_MARK


def with_verdicts(readings: list[Reading], marks: bytes, fields: Sequence[bytes]) -> list[Reading]:
    """`marks` and `fields` are empty, or have an item for each reading."""
    if not (marks or fields):
        return readings
    judged: list[Reading] = []
    for index, (level, found, continues) in enumerate(readings):
        if marks and (verdict := LEVEL_OF_MARK.get(marks[index])):
            level, continues = verdict, continues and verdict is level
        if fields and fields[index]:
            found = _fields_from(fields[index])
        judged.append((level, found, continues))
    return judged


def _fields_from(text: bytes) -> dict[str, Any] | None:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
