"""key=value pairs: a whole line of them (logfmt, slog, logrus), or a few after a message."""

import re

from .json_lines import implied_level, stated_level
from .level_names import level_named
from .reading import Fields, Reading

_KEY = r"[A-Za-z_@][\w.@/-]{0,63}+"
_VALUE = r""""(?:[^"\\]++|\\.)*+"|'[^']*+'(?!\S)|\S*+"""
_PAIR = re.compile(rf"(?<!\S)({_KEY})=({_VALUE})", re.ASCII)
_ONLY_PAIRS = re.compile(rf"(?:{_KEY}=(?:{_VALUE})(?: ++|$))++", re.ASCII)
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d{1,17})?", re.ASCII)
_ESCAPE = re.compile(r'\\(["\\nt])')
_UNESCAPED = {'"': '"', "\\": "\\", "n": "\n", "t": "\t"}


def read_logfmt(line: str) -> Reading | None:
    if not _ONLY_PAIRS.fullmatch(line):
        return None
    fields = pairs_in(line)
    level = stated_level(fields) or level_named(str(fields.get("at"))) or implied_level(fields)
    return Reading(level, fields, False)


def pairs_in(text: str) -> Fields:
    # Of two equal keys the first wins: it is the logger's, and the second the caller's.
    fields: Fields = {}
    for key, value in _PAIR.findall(text):
        if key not in fields:
            fields[key] = _typed(value)
    return fields


def _typed(value: str) -> str | int | float:
    if len(value) > 1 and value[0] in "\"'" and value[-1] == value[0]:
        inner = value[1:-1]
        return _ESCAPE.sub(lambda escape: _UNESCAPED[escape[1]], inner) if "\\" in inner else inner
    if number := _NUMBER.fullmatch(value):
        return float(value) if number[1] else int(value)
    return value
