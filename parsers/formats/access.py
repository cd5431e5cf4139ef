"""Lines that report an HTTP request. Their level follows the status."""

import re

from .layouts import fields_of
from .reading import Fields

_QUOTED = r'(?:[^"\\]++|\\.)*+'
_REQUEST = rf'"(?:(?P<method>[A-Z]++) (?P<path>\S++) (?P<protocol>HTTP/[\d.]++)|{_QUOTED})"'
STATUS = r"(?P<status>[1-5]\d\d)"

# The common and combined formats of nginx and Apache, which Python's servers imitate.
COMMON = (
    r"(?:(?:(?P<host>\S++) )??(?P<client>\S++) - (?P<user>\S++) )?"
    rf"\[(?P<time>\d\d/\w\w\w/[^\]]{{4,32}})\] {_REQUEST} {STATUS} (?P<bytes>\d{{1,18}}|-)"
    rf'(?: "(?P<referer>{_QUOTED})" "(?P<user_agent>{_QUOTED})")?'
)
_UP_TO_STATUS = r'[\d.]++ - \S++ \[\d\d/\w\w\w/[^\]\n]{4,32}+\] "[^"\\\n]*+" '
UNTROUBLED_REQUEST = _UP_TO_STATUS + r"[123]\d\d \d"
FAILED_REQUEST = _UP_TO_STATUS + r"5\d\d \d"
UVICORN = rf"(?P<client>\S*+) - {_REQUEST} {STATUS}\b"
RAILS_STARTED = r'Started (?P<method>[A-Z]++) "(?P<path>[^"]*+)" for (?P<client>\S++)'
RAILS_COMPLETED = (
    rf"Completed {STATUS} [\w' -]{{0,40}}?in (?P<duration_ms>\d{{1,12}}(?:\.\d{{1,6}})?)ms"
)
_COMMON, _UVICORN, _RAILS_STARTED, _RAILS_COMPLETED = (
    re.compile(pattern, re.ASCII) for pattern in (COMMON, UVICORN, RAILS_STARTED, RAILS_COMPLETED)
)


def request_fields(message: str) -> Fields | None:
    match = None
    if '" ' in message:
        match = _COMMON.match(message) or _UVICORN.match(message) or _RAILS_STARTED.match(message)
    elif message.startswith("Completed "):
        match = _RAILS_COMPLETED.match(message)
    return fields_of(match) if match else None
