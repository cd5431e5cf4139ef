"""Levels, fields and records of one stream of log lines."""

import re
from typing import NamedTuple

from ...core.logs.levels import Level
from .json_lines import read_json, stated_level
from .keywords import level_by_keywords
from .logfmt import pairs_in, read_logfmt
from .loggers import read_logger_line, read_usual_logger_line
from .prefixes import split_prefix
from .reading import ERRORS, PLAIN, Reading
from .table import Format, format_of
from .traces import Phase, next_phase

__all__ = ["Classifier", "Reading"]

_MOST_BLANK_LINES = 3  # in a row, within an error
_LONGEST_PAUSE = 30  # lines of other sources, within an error
_LONGEST_MESSAGE = 30  # lines between an uncaught exception's name and its frames

# Some loggers align their levels or times to the right. Deeper than that, a line is a detail.
_ALIGNED = re.compile(r" {1,3}(?:\[?[A-Z]{3}|\[?\d\d)")
_QUOTING = (Phase.NODE_SOURCE, Phase.PYTHON, Phase.PYTEST)  # source code may look like anything
# These belong to an error above, even when a message of several lines has hidden it from us.
_LINKS = ("Caused by: ", "During handling of the above exception", "The above exception was")
_PLAIN_FRAMES = {
    Phase.FRAMES: re.compile(rb"(?:(?:    |\t)at [!-~].*+\n)++"),
    Phase.PYTHON: re.compile(rb"(?:  ++[!-~].*+\n)++"),
}


class _Paused(NamedTuple):
    """An error that another source's line has interrupted."""

    level: Level | None
    phase: Phase
    lines_left: int


def _read_known_format(line: str, *, fields: bool) -> tuple[Reading | None, Format | None]:
    """Read a line whose format settles its level, and give the table's row for it, if any.

    Without `fields`, those that take time and decide nothing are left out.
    """
    if line[0] == "{" and (reading := read_json(line, fields=fields)):
        return reading, None
    if reading := read_usual_logger_line(line, fields=fields):
        return reading, format_of(line) if reading.level in ERRORS else None
    if row := format_of(line):
        return row.read(line), row
    return ("=" in line and read_logfmt(line)) or read_logger_line(line, fields=fields), None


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
        self._source = ""  # of the current record, as a wrapper's prefix names it
        self._paused: dict[str, _Paused] = {}

    @property
    def in_error(self) -> bool:
        """Whether the next line may belong to an error above it."""
        return self._phase is not None or bool(self._paused)

    @property
    def in_frames(self) -> bool:
        """Whether the only open error is a trace that nothing but more frames would go on."""
        return self._phase is Phase.FRAMES and not self._paused

    def end_record(self) -> None:
        """Act as on an untroubled line with no prefix, which the caller has passed over."""
        self._start(PLAIN)
        self._source, self._blank_lines = "", 0

    def pass_frames(self, text: bytes, start: int) -> int:
        """Pass over the lines from `start` that are plainly frames of the open trace."""
        frames = None if self._paused or not self._phase else _PLAIN_FRAMES.get(self._phase)
        if frames and (match := frames.match(text, start)):
            self._blank_lines = 0
            return match.end()
        return start

    def read(self, line: str) -> Reading:
        """`line` has no newline and no colour codes."""
        source = ""
        if self._source or self._phase is not Phase.NODE_SOURCE:
            source, line = split_prefix(line)
        if self._paused:
            self._paused = {
                name: error._replace(lines_left=error.lines_left - 1)
                for name, error in self._paused.items()
                if error.lines_left
            }
        if source and source != self._source:
            self._switch_to(source)
        reading = self._read(line.rstrip())
        if not reading.continues:  # a logger may tag only the first line of a record
            self._source = source
        return reading

    def _switch_to(self, source: str) -> None:
        if self._phase and self._source:
            self._paused[self._source] = _Paused(self._level, self._phase, _LONGEST_PAUSE)
        self._level, self._phase, _ = self._paused.pop(source, (None, None, 0))
        self._source = source

    def _read(self, line: str) -> Reading:
        if not line:
            return self._read_blank()
        self._blank_lines = 0
        indented = line[0] in " \t"
        row = format_of(line) if indented or self._phase else None
        if indented and self._phase not in _QUOTING:
            if row and row.interrupts:
                return self._start_format(row.read(line), row)
            if _ALIGNED.match(line) and (
                aligned := read_logger_line(line, fields=self._fields, anywhere=False)
            ):
                return self._start(aligned)
        if self._phase and self._goes_on(self._phase, line, row):
            return Reading(self._level, None, True)
        if indented:
            return self._start_format(row.read(line), row) if row else self._read_indented(line)
        if line.startswith(_LINKS):
            return self._start(PLAIN)
        reading, row = _read_known_format(line, fields=self._fields)
        return self._start_format(reading or read_free_text(line), row)

    def _start_format(self, reading: Reading, row: Format | None) -> Reading:
        if reading.continues:
            return reading._replace(level=self._level)
        if not row:
            return self._start(reading)
        traced = self._phase in (Phase.FRAMES, Phase.NEXT_JS) and reading.level is Level.ERROR
        if traced and reading.fields and "status" in reading.fields:
            self._phase = Phase.ENDED  # an exception and the request that it failed are one
            return reading._replace(level=self._level, continues=True)
        return self._start(reading, row.phase)

    def _start(self, reading: Reading, phase: Phase = Phase.ANNOUNCED) -> Reading:
        self._level = level = reading.level
        self._phase = phase if level and level in ERRORS else None
        self._message_lines = 0
        return reading

    def _goes_on(self, phase: Phase, line: str, row: Format | None) -> bool:
        following = next_phase(phase, line)
        if phase is Phase.ANNOUNCED and row and row.trace and following is not Phase.MESSAGE:
            following = row.phase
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
        row = format_of(line.lstrip(" \t"))
        if row and row.trace and row.phase is Phase.FRAMES:  # as test runners print an exception
            return self._start(Reading(Level.ERROR, None, False), Phase.FRAMES)
        if self._level and not self._phase:
            return Reading(self._level, None, True)
        return self._start(PLAIN)


def _is_prose(line: str) -> bool:
    """Whether an unindented line can be part of an exception's message."""
    reading, row = _read_known_format(line, fields=False)
    return row.phase is Phase.FRAMES if row and row.trace else reading is None
