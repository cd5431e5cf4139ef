"""Levels, fields and records of one stream of log lines."""

import re

from ...core.logs.levels import Level
from .access import read_request
from .json_lines import read_json, stated_level
from .keywords import level_by_keywords
from .logfmt import pairs_in, read_logfmt
from .loggers import read_logger_line, read_usual_logger_line
from .reading import ERRORS, PLAIN, Reading
from .servers import read_server_line
from .traces import Phase, next_phase, opened_by

__all__ = ["Classifier", "Reading"]

_MOST_BLANK_LINES = 3  # in a row, within an error
_LONGEST_MESSAGE = 30  # lines between an uncaught exception's name and its frames

# Some loggers align their levels or times to the right. Deeper than that, a line is a detail.
_ALIGNED = re.compile(r" {1,3}(?:\[?[A-Z]{3}|\[?\d\d)")
_OPEN_NOTHING = "{0123456789"  # as first characters; most logs have one of these
# These belong to an error above, even when a message of several lines has hidden it from us.
_LINKS = ("Caused by: ", "During handling of the above exception", "The above exception was")


def read_known_format(line: str, *, fields: bool) -> Reading | None:
    """The reading of a line that has a known format, which settles its level.

    Without `fields`, those that take time and decide nothing are left out.
    """
    if line[0] == "{" and (reading := read_json(line, fields=fields)):
        return reading
    timed = ":" in line
    return (
        read_usual_logger_line(line, fields=fields)
        or ("=" in line and read_logfmt(line))
        or (timed and read_server_line(line))
        or (('" ' in line or line[0] == "C") and read_request(line))
        or read_logger_line(line, fields=fields)
    )


def read_free_text(line: str) -> Reading:
    fields = pairs_in(line) if "=" in line else None
    level = (stated_level(fields) if fields else None) or level_by_keywords(line)
    return Reading(level, fields or None, False) if level or fields else PLAIN


class Classifier:
    """Reads the lines of one stream of one service, in order.

    While no error is open, whether a line opens one never depends on the lines above it. That is
    what lets `ErrorSpotter` skip most of a log and still agree.
    """

    def __init__(self, *, fields: bool = True) -> None:
        """Without `fields`, levels are the same but come sooner, and fields may be missing."""
        self._fields = fields
        self._level: Level | None = None  # of the current record
        self._phase: Phase | None = None  # of the current record, if that is an error
        self._blank_lines = 0
        self._message_lines = 0

    @property
    def in_error(self) -> bool:
        """Whether the next line may belong to an error above it."""
        return self._phase is not None

    def read(self, line: str) -> Reading:
        """`line` has no newline and no colour codes."""
        line = line.rstrip()
        if not line:
            return self._read_blank()
        self._blank_lines = 0
        if line[0] == " " and (aligned := self._read_aligned(line)):
            return self._start(aligned)
        if self._phase and self._goes_on(self._phase, line):
            return Reading(self._level, None, True)
        if line[0] not in _OPEN_NOTHING and (phase := opened_by(line)):
            level = Level.FATAL if line.startswith("fatal") else Level.ERROR
            return self._start(Reading(level, None, False), phase)
        if line[0] in " \t":
            return self._read_indented(line)
        if line.startswith(_LINKS):
            return self._start(PLAIN)
        reading = read_known_format(line, fields=self._fields) or read_free_text(line)
        if reading.continues:
            return reading._replace(level=self._level)
        return self._start(reading)

    def _start(self, reading: Reading, phase: Phase = Phase.ANNOUNCED) -> Reading:
        self._level = level = reading.level
        self._phase = phase if level and level in ERRORS else None
        self._message_lines = 0
        return reading

    def _goes_on(self, phase: Phase, line: str) -> bool:
        following = next_phase(phase, line)
        if phase is Phase.MESSAGE:
            self._message_lines += 1
            if not following and self._message_lines <= _LONGEST_MESSAGE and _is_prose(line):
                following = phase
        if following:
            self._phase = following
        return following is not None

    def _read_blank(self) -> Reading:
        self._blank_lines += 1
        if self._phase and self._blank_lines <= _MOST_BLANK_LINES:
            return Reading(self._level, None, True)
        return self._start(PLAIN)

    def _read_indented(self, line: str) -> Reading:
        if opened_by(line.lstrip(" \t")) is Phase.FRAMES:  # as test runners print an exception
            return self._start(Reading(Level.ERROR, None, False), Phase.FRAMES)
        if self._level and not self._phase:
            return Reading(self._level, None, True)
        return self._start(PLAIN)

    def _read_aligned(self, line: str) -> Reading | None:
        if self._phase in (Phase.NODE_SOURCE, Phase.PYTHON) or not _ALIGNED.match(line):
            return None  # quoted source code may look like anything
        return read_logger_line(line, fields=self._fields, anywhere=False)


def _is_prose(line: str) -> bool:
    """Whether an unindented line can be part of an exception's message."""
    if phase := opened_by(line):
        return phase is Phase.FRAMES
    return read_known_format(line, fields=False) is None
