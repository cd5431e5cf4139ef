"""What a line says on its own, with no regard to those above it."""

from .access import read_request
from .json_lines import read_json, stated_level
from .keywords import level_by_keywords
from .logfmt import pairs_in, read_logfmt
from .loggers import read_logger_line
from .reading import PLAIN, Reading
from .servers import read_server_line


def read_known_format(line: str) -> Reading | None:
    """The reading of a line that has a known format, which settles its level."""
    if line[0] == "{" and (reading := read_json(line)):
        return reading
    return (
        ("=" in line and read_logfmt(line))
        or read_server_line(line)
        or read_request(line)
        or read_logger_line(line, anywhere=True)
    )


def read_free_text(line: str) -> Reading:
    fields = pairs_in(line) if "=" in line else None
    level = (stated_level(fields) if fields else None) or level_by_keywords(line)
    return Reading(level, fields or None, False) if level or fields else PLAIN
