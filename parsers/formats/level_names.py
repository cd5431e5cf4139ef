"""What loggers call their levels."""

from ...core.logs.levels import Level

# A new name for warn or worse also needs a clue in errors.py.
_NAMES = {
    Level.TRACE: "trace trac trc silly finest finer",
    Level.DEBUG: "debug debu dbug dbg verbose fine",
    Level.INFO: "info inf information informational notice http success log",
    Level.WARN: "warn warning wrn",
    Level.ERROR: "error erro err severe dpanic",
    Level.FATAL: "fatal fata ftl critical crit panic emerg emergency alert",
}
LEVEL_OF_NAME = {name: level for level, names in _NAMES.items() for name in names.split()}
_LEVEL_OF_TENS = dict(enumerate(Level, start=1))


def level_named(name: str) -> Level | None:
    """Also reads slog's "INFO+2", and the numbered "trace3" and "DEBUG1" of servers."""
    return LEVEL_OF_NAME.get(name.lower().rstrip("+-0123456789"))


def level_numbered(number: int) -> Level | None:
    """The scale of pino and bunyan: 10 is trace, 60 is fatal, and custom levels lie between."""
    return _LEVEL_OF_TENS.get(number // 10)


def level_of_status(status: int) -> Level:
    return {4: Level.WARN, 5: Level.ERROR}.get(status // 100, Level.INFO)
