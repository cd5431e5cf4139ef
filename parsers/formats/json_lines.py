"""One JSON object a line: pino, bunyan, structlog, zap, winston, ECS and their like."""

import json
import math
import re

from ...core.logs.levels import Level
from ...core.nesting import nests_deeper_than
from .keywords import level_by_keywords
from .level_names import level_named, level_numbered
from .reading import Fields, Reading

_DEEPEST = 64
_LEVEL_KEYS = ("level", "log.level", "severity", "levelname", "level_name", "lvl", "loglevel")
_MESSAGE_KEYS = ("msg", "message", "event")
_NO_ERROR = ("nil", "<nil>", "null", "None", "none", "false", "undefined", "-")

# Up to the value of a "level" that only flat members precede. That one is the logger's own even if
# the key comes again, as it does in pino, and it can be read from a line that was cut short.
_UP_TO_LEVEL = r'\{(?:"(?!level")[^"\\\n]*+": ?(?:"[^"\\\n]*+"|[-\d.]++), ?){0,8}+"level": ?'
_LEADING_LEVEL = re.compile(_UP_TO_LEVEL + r'(?:"(\w{1,16})"|([1-6]\d)[,}])', re.ASCII)
UNTROUBLED_JSON = _UP_TO_LEVEL + r'(?:"(?:info|INFO|debug|DEBUG)"|[123]\d[,}])'
ERROR_JSON = _UP_TO_LEVEL + r'(?:"(?:error|ERROR)"|5\d[,}])'
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _finite(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text


_decode = json.JSONDecoder(parse_float=_finite, parse_constant=str, strict=False).decode


def read_json(line: str, *, fields: bool) -> Reading | None:
    level = None
    if leading := _LEADING_LEVEL.match(line):
        level = level_named(leading[1]) if leading[1] else level_numbered(int(leading[2]))
    members = parse_object(line) if fields or not level else None
    if members is None:
        if not level and may_nest_too_deep(line):
            return Reading(level_by_keywords(line), None, False)
        return Reading(level, None, False) if level else None
    return Reading(level or stated_level(members) or implied_level(members), members, False)


def may_nest_too_deep(text: str) -> bool:
    return len(text) > 2 * _DEEPEST and text.count("{") + text.count("[") > _DEEPEST


def parse_object(text: str) -> Fields | None:
    try:
        value = _decode(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(value, dict):
        return None
    if may_nest_too_deep(text) and nests_deeper_than(_DEEPEST, value):
        return None
    if "\\" in text and _SURROGATE.search(text):
        # Half of a surrogate pair can't be written as UTF-8 by whoever gets these fields.
        return _decode(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace").decode())
    return value


def stated_level(fields: Fields) -> Level | None:
    for key in _LEVEL_KEYS:
        if isinstance(name := fields.get(key), str) and (level := level_named(name)):
            return level
    if isinstance(log := fields.get("log"), dict) and isinstance(name := log.get("level"), str):
        return level_named(name)
    number = fields.get("level")
    if isinstance(number, str) and len(number) == 2 and number.isascii() and number.isdigit():
        number = int(number)
    return level_numbered(number) if isinstance(number, int) else None


def implied_level(fields: Fields) -> Level | None:
    """For a record that states no level: what its error or its message says."""
    for key in ("error", "err"):
        error = fields.get(key)
        if error and isinstance(error, str | dict) and error not in _NO_ERROR:
            return Level.ERROR
    for key in _MESSAGE_KEYS:
        if isinstance(message := fields.get(key), str):
            return level_by_keywords(message)
    return None
