"""The own logs of nginx, Apache, PostgreSQL and Redis, and glog as Kubernetes tools write it."""

import re

from ...core.logs.levels import Level
from .keywords import level_by_keywords
from .level_names import level_named
from .logfmt import pairs_in
from .reading import Fields, Reading

NGINX = (
    r"(?P<time>\d{4}/\d\d/\d\d [\d:]{8}) \[(?P<level>[a-z]{4,6})\] (?P<pid>\d{1,10})#\d++: "
    r"(?:\*(?P<connection>\d{1,18}) )?(?P<msg>.*)"
)
_NGINX_DETAIL = re.compile(r', (client|server|request|upstream|host|referrer): ("[^"]*+"|[^,]*+)')
APACHE = (
    r"\[(?P<time>\w{3} \w{3} [ \d]\d [\d:.]{8,15} \d{4})\] "
    r"\[(?:(?P<module>\w{0,40}):)?(?P<level>[a-z]{4,6}\d?)\] "
    r"(?:\[pid (?P<pid>\d{1,10})(?::tid (?P<tid>\d{1,20}))?\] )?"
    r"(?:(?P<cause>\(-?\d++\)[^:]{1,80}+): )?(?:\[client (?P<client>[^ \]]++)\] )?(?P<msg>.*)"
)
_POSTGRES_NOTES = ("DETAIL", "HINT", "STATEMENT", "CONTEXT", "QUERY", "LOCATION")
POSTGRES = (
    r"(?P<time>\d{4}-\d\d-\d\d [\d:.]{8,12} [\w+-]{1,6}) \[(?P<pid>\d{1,10})(?:-\d++)?\]:? "
    r"(?:(?P<user>[^\s@]{0,63})@(?P<database>\S{0,63}) )?"
    rf"(?P<level>DEBUG\d?|INFO|NOTICE|LOG|WARNING|ERROR|FATAL|PANIC|{'|'.join(_POSTGRES_NOTES)})"
    r":  (?P<msg>.*)"
)
_POSTGRES_DURATION = re.compile(r"duration: (\d{1,12}\.\d{1,6}) ms", re.ASCII)
REDIS = (
    r"(?P<pid>\d{1,10}):(?P<role>[MSCX]) (?P<time>\d\d? \w{3} (?:\d{4} )?[\d:.]{12}) "
    r"(?P<level>[-.*#]) (?P<msg>.*)"
)
_REDIS_LEVELS = {".": Level.DEBUG, "-": Level.DEBUG, "*": Level.INFO, "#": Level.WARN}
GLOG = (
    r"(?P<level>[IWEF])(?P<time>[012]\d{3}(?:\d{4})? [\d:.]{15}) ++(?P<pid>\d{1,20}) "
    r"(?P<file>[^\s:]++):(?P<line>\d{1,9})\] (?P<msg>.*)"
)
_GLOG_LEVELS = {"I": Level.INFO, "W": Level.WARN, "E": Level.ERROR, "F": Level.FATAL}


def read_nginx(fields: Fields) -> Reading:
    level = fields.pop("level")
    details = _NGINX_DETAIL.findall(fields.get("msg", ""))
    fields.update((key, value.strip('"')) for key, value in details)
    return Reading(level_named(level), fields, False)


def read_postgres(fields: Fields) -> Reading:
    level = fields.pop("level")
    if duration := _POSTGRES_DURATION.match(fields.get("msg", "")):
        fields["duration_ms"] = float(duration[1])
    return Reading(level_named(level), fields, level in _POSTGRES_NOTES)


def read_redis(fields: Fields) -> Reading:
    level = fields.pop("level")
    # Redis has nothing above "#", and uses it for advice and for its last words alike.
    worded = level_by_keywords(fields.get("msg", "")) if level == "#" else None
    return Reading(worded or _REDIS_LEVELS[level], fields, False)


def read_glog(fields: Fields) -> Reading:
    level = fields.pop("level")
    return Reading(_GLOG_LEVELS[level], pairs_in(fields.get("msg", "")) | fields, False)
