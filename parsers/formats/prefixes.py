"""The name that a wrapper puts before each line of the programs that it runs."""

import re
from functools import lru_cache

from .loggers import names_a_level

_NAME = r"[a-z@][\w@/.-]{0,60}+"
PREFIXES = (
    r"\[[A-Za-z@][\w@:./-]{0,39}+\]",  # concurrently, npm-run-all
    r"\[\d\d?+\]",
    _NAME + r":[a-z][\w:-]{1,60}+(?<=\w:)",  # Turborepo
    _NAME + r" (?:dev|start|build|test|serve|watch):",  # pnpm
    _NAME + r" ++\|",  # Compose
    r"[012]\d:\d\d:\d\d [\w.-]++ ++\|",  # foreman, honcho
)
_PREFIX = re.compile(f"(?:{'|'.join(PREFIXES)}) ", re.ASCII)
_names_a_level = lru_cache(256)(names_a_level)


def split_prefix(line: str) -> tuple[str, str]:
    """Split a line into its source's name, which may be empty, and what that source wrote."""
    source = ""
    for _ in range(2):  # a wrapper may run another
        if not (match := _PREFIX.match(line)):
            break
        name = match[0].rstrip().lstrip("0123456789:")
        if _names_a_level(name):
            break
        source, line = source or name, line[match.end() :]
    return source, line
