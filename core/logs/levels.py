"""How serious a line is."""

from enum import StrEnum


class Level(StrEnum):
    TRACE = "trace"
    DEBUG = "debug"
    INFO = "info"
    WARN = "warn"
    ERROR = "error"
    FATAL = "fatal"

    def and_worse(self) -> frozenset["Level"]:
        levels = list(Level)
        return frozenset(levels[levels.index(self) :])


# A parser's verdict on a line is one byte, its mark: a level's initial, or "-" for no opinion.
# A hidden line has the capital instead, or "_".
NO_MARK = ord("-")
PROBE_MARK = ord("~")  # not a parser's: the access line of one of our health probes
HIDDEN_MARKS = b"TDIWEF_"
LEVEL_OF_MARK = {ord(letter): level for level in Level for letter in (level[0], level[0].upper())}
