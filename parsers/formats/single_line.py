"""What a line says on its own, with no regard to those above it."""

from .access import read_request
from .json_lines import read_json, stated_level
from .keywords import level_by_keywords
from .logfmt import pairs_in, read_logfmt
from .loggers import read_logger_line, read_usual_logger_line
from .reading import PLAIN, Reading
from .servers import read_server_line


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
