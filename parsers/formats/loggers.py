"""Text that names its level: Python logging, uvicorn, Rails, log4j, Go and most other loggers.

Every program lays these out differently, so the level is found by its look and not by its place.
"""

import re

from .access import request_fields
from .json_lines import parse_object
from .keywords import level_by_keywords
from .layouts import fields_of
from .level_names import LEVEL_OF_NAME
from .logfmt import pairs_in
from .reading import Fields, Reading

_REACH = 200  # a header is no longer than this

# Names that are everyday words too count only where nothing but a level can stand.
_AMBIGUOUS = {"http", "log", "success", "fine", "alert", "information", "emergency", "silly"}
_PREFIXES = {"http", "log", "alert"}  # and these not even before a colon: "http: panic serving"
_CAPITALS = "|".join(name.upper() for name in LEVEL_OF_NAME if name not in _AMBIGUOUS)

# A time, a process id, a thread in brackets or a separator.
_HEADER_PART = r"(?:\[[^\]]*+\]:?|[^\s\d]*+\d\S*+|[-|]|[A-Z][a-z]{2}(?= +\d| [A-Z][a-z]{2} )|[AP]M)"
# After nothing but such parts, a level in any case: "[info]", "info: ", or between tabs.
_LEADING = re.compile(
    rf"\s*+(?:{_HEADER_PART}\s++){{0,8}}?"
    rf"(?:\[ *+([A-Za-z]++) *+\]|({_CAPITALS})(?![^\s:\[])|([A-Za-z]++)(?::(?!\S)|\t))",
    re.ASCII,
)
_BRACKETED = re.compile(r"\[ *+([A-Za-z]{3,11}+) *+\]")
# Anywhere in the header, a level in capitals.
_SHOUTED = re.compile(rf"(?:{_CAPITALS})(?![^\s:\]\[|>)])")
_BEFORE_SHOUTED = " \t[|<(:."

_SHOUT = re.compile("[A-Z][A-Z][A-Z]")
_INTRODUCTIONS = (" to ", " is ", "level ", "level: ", "level:", " no ", " 0 ")

_USUAL_START = r"(?:\[?\d[\d/-]{9}[ T][\d:.,]{8,18}+Z?\]? ++)?+\[?"
_USUAL = re.compile(_USUAL_START + r"(INFO|DEBUG|WARN(?:ING)?+|ERROR)[ :\]](?!:)", re.ASCII)
UNTROUBLED_TEXT = _USUAL_START + r"(?:INFO|DEBUG)(?:[:\]](?!:)| ++[!-9;-~])"

_TIME = r"(?P<time>[\d-]{10}[ T][\d:.,]{8,18}(?:Z|[+-][\d:]{4,5})?|[\d:.,]{8,12})"
_LOGGER = r"(?P<logger>[\w.$/-]++)"
_THREAD = r"\[ *+(?P<thread>[^\]]*+)\]"
_LAYOUTS = [
    re.compile(layout + r"(?P<msg>.*)", re.ASCII)
    for layout in (
        rf"[A-Z]++:{_LOGGER}:",  # Python's default
        rf"{_TIME} - {_LOGGER} - [A-Z]++ - ",  # Python's cookbook
        rf"{_TIME} {_THREAD} [A-Z]++ ++{_LOGGER} ++- ",  # log4j 2 and logback
        rf"{_TIME} ++[A-Z]++ ++{_THREAD} {_LOGGER}(?::| ++-) ",  # log4j 1
        rf"{_TIME} ++[A-Z]++ (?P<pid>\d{{1,10}}) --- (?:\[[^\]]*+\] )??{_THREAD} {_LOGGER} ++: ",
        r"[A-Z], \[(?P<time>\S++) #(?P<pid>\d{1,10})\] ++[A-Z]++ -- (?P<logger>[^:]*+): "
        r"(?:\[(?P<request_id>[\w-]++)\] )?",  # Ruby's Logger, and so Rails
    )
]
_LEADING_TIME = re.compile(rf"\[?{_TIME}", re.ASCII)


def names_a_level(text: str) -> bool:
    words = re.findall("[a-z]+", text.lower())
    return any(word in LEVEL_OF_NAME and word not in _AMBIGUOUS for word in words)


def read_usual_logger_line(line: str, *, fields: bool) -> Reading | None:
    """A short cut for the commonest headers, which nothing later in the line can overrule."""
    match = _USUAL.match(line)
    return _reading(line, match[1].lower(), match.end(), fields) if match else None


def read_logger_line(line: str, *, fields: bool, anywhere: bool = True) -> Reading | None:
    """With `anywhere`, the level may also follow words, such as a logger's name."""
    header = line[:_REACH]
    shouts = header != header.lower() and _SHOUT.search(header) is not None
    if not (shouts or ": " in header or "[" in header or "\t" in header):
        return None
    found = _leading_level(header) or (anywhere and _later_level(header, shouts))
    return _reading(line, *found, fields) if found else None


def _reading(line: str, name: str, end: int, fields: bool) -> Reading:
    return Reading(LEVEL_OF_NAME[name], _fields(line, end) if fields else None, False)


def _leading_level(header: str) -> tuple[str, int] | None:
    position = 0
    # What looks like a level may be a name in brackets, as in "[web] [info]": look on.
    while match := _LEADING.match(header, position):
        name = match[match.lastindex or 0].lower()
        if name in LEVEL_OF_NAME and not (name in _AMBIGUOUS and (match[1] or name in _PREFIXES)):
            return name, match.end()
        if not match[1]:
            return None
        position = match.end()
    return None


def _later_level(header: str, shouts: bool) -> tuple[str, int] | None:
    found, reach = None, len(header)
    for match in _SHOUTED.finditer(header) if shouts else ():
        if header[match.start() - 1] in _BEFORE_SHOUTED and not _is_a_value(header, match.start()):
            found, reach = (match[0].lower(), match.end()), match.start()
            break
    for match in _BRACKETED.finditer(header, 0, reach) if "[" in header else ():
        name = match[1].lower()
        if name in LEVEL_OF_NAME and name not in _AMBIGUOUS and header[match.start() - 1] in " ]":
            return name, match.end()
    return found


def _is_a_value(header: str, start: int) -> bool:
    """As in "log level set to ERROR", and "Error: no DEBUG build"."""
    before = header[:start]
    return before.lower().endswith(_INTRODUCTIONS) or level_by_keywords(before + " ") is not None


def _fields(line: str, after_level: int) -> Fields:
    for layout in _LAYOUTS:
        if match := layout.match(line):
            fields = fields_of(match)
            break
    else:
        time = _LEADING_TIME.match(line)
        fields = {"time": time[1]} if time else {}
        fields["msg"] = line[after_level:].lstrip(" \t:]|>)-")
    return _carried_by(fields.get("msg", "")) | fields


def _carried_by(message: str) -> Fields:
    """The data in a message: a request, a closing JSON object (zap, winston) or pairs (slog)."""
    if request := request_fields(message):
        return request
    if message.endswith("}") and (data := parse_object(message[max(0, message.find('{"')) :])):
        return data
    return pairs_in(message) if "=" in message else {}
