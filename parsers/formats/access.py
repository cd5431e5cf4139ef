"""Lines that report an HTTP request. Their level follows the status."""

import re

from ...core.logs.levels import Level
from .layouts import fields_of
from .level_names import level_of_status
from .reading import Fields, Reading

_QUOTED = r'(?:[^"\\]++|\\.)*+'
_REQUEST = rf'"(?:(?P<method>[A-Z]++) (?P<path>\S++) (?P<protocol>HTTP/[\d.]++)|{_QUOTED})"'
_STATUS = r"(?P<status>[1-5]\d\d)"

# The common and combined formats of nginx and Apache, which Python's servers imitate.
_COMMON = re.compile(
    r"(?:(?:(?P<host>\S++) )??(?P<client>\S++) - (?P<user>\S++) )?"
    rf"\[(?P<time>\d\d/\w\w\w/[^\]]{{4,32}})\] {_REQUEST} {_STATUS} (?P<bytes>\d{{1,18}}|-)"
    rf'(?: "(?P<referer>{_QUOTED})" "(?P<user_agent>{_QUOTED})")?',
    re.ASCII,
)
UNTROUBLED_REQUEST = r'[\d.]++ - \S++ \[\d\d/\w\w\w/[^\]\n]{4,32}\] "[^"\\\n]*+" [123]\d\d \d'
_UVICORN = re.compile(rf"(?P<client>\S*+) - {_REQUEST} {_STATUS}\b", re.ASCII)
_RAILS_STARTED = re.compile(
    r'Started (?P<method>[A-Z]++) "(?P<path>[^"]*+)" for (?P<client>\S++)', re.ASCII
)
_RAILS_COMPLETED = re.compile(
    rf"Completed {_STATUS} [\w' -]{{0,40}}?in (?P<duration_ms>\d{{1,12}}(?:\.\d{{1,6}})?)ms",
    re.ASCII,
)


def read_request(line: str) -> Reading | None:
    if fields := request_fields(line):
        status = fields.get("status")
        return Reading(level_of_status(status) if status else Level.INFO, fields, False)
    return None


def request_fields(message: str) -> Fields | None:
    match = None
    if '" ' in message:
        match = _COMMON.match(message) or _UVICORN.match(message) or _RAILS_STARTED.match(message)
    elif message.startswith("Completed "):
        match = _RAILS_COMPLETED.match(message)
    return fields_of(match) if match else None
