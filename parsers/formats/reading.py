"""What the built-in formats make of one line."""

from typing import Any, NamedTuple

from ...core.logs.levels import Level

Fields = dict[str, Any]


class Reading(NamedTuple):
    level: Level | None
    fields: Fields | None  # always serialisable as strict JSON
    continues: bool  # the line belongs to the record above it, and has that record's level


PLAIN = Reading(None, None, False)
ERRORS = frozenset({Level.ERROR, Level.FATAL})
