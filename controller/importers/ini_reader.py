"""INI files as supervisord reads them, with a line for each key."""

import re

from ...core.errors import InvalidState
from .source import Source
from .tables import Table

_COMMENT = re.compile(r"(?:^|\s)[;#].*")
_HEADER = re.compile(r"\[(.+)\]")
_OPTION = re.compile(r"([^=:]+)[=:](.*)")


def read_ini(source: Source) -> dict[str, Table]:
    """A section or a key that comes again is merged with the first, and the later value counts."""
    sections: dict[str, Table] = {}
    table, key, indent = None, None, 0
    for number, line in enumerate(source.text.split("\n"), 1):
        text, place = _COMMENT.sub("", line).strip(), source.place(number)
        if not text:
            continue
        depth = len(line) - len(line.lstrip())
        if table is not None and key and depth > indent:
            table[key] += f"\n{text}"
            continue
        indent = depth
        if header := _HEADER.match(text):
            table, key = sections.setdefault(header[1].strip(), Table(place)), None
        elif table is not None and (option := _OPTION.fullmatch(text)):
            key = option[1].strip().lower()
            table.put(key, option[2].strip(), place)
        else:
            wanted = "a [section]" if table is None else "a [section] or key=value"
            raise InvalidState(
                f"{place}: this is not {wanted}.",
                "A comment starts with ;, and a value's further lines are indented.",
            )
    defaults = sections.pop("DEFAULT", None)
    for title, own in sections.items():
        if defaults:
            sections[title] = defaults.overlaid(own)
            sections[title].place = own.place
    return sections
