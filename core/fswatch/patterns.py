"""A list of patterns in the syntax of .gitignore, where the last that matches decides."""

import re
import warnings
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# pathspec lets a pattern match all that lies under a folder, and git matches one entry at a time.
# Anchored in this made-up folder and matched in full, its expressions do as git does.
_ANCHOR = "r/"
_NAMED_GROUP = re.compile(r"(?<!\\)\(\?P<\w+>")
_ANY_FOLDERS = "(?:/.+)?"  # what pathspec makes of "/**"
_STAR = re.escape("[^/]*")
_UP_TO_NEXT_STAR = re.compile(rf"{_STAR}((?:\[\^/\]|[^/])*?)(?={_STAR})")
_TRAILING_SPACES = re.compile(r"(?<!\\) +$")
_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:blank:]": " \t",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": " \t\r\n",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}


class _Pattern(NamedTuple):
    expression: str
    negated: bool
    folders_only: bool
    whole_path: bool  # or else the last name alone


class _Run:
    """Neighbours of one sign, whose order can't matter, as few expressions."""

    def __init__(self, patterns: list[_Pattern]) -> None:
        self._names = _any_of(each for each in patterns if not each.whole_path)
        self._paths = _any_of(each for each in patterns if each.whole_path)

    def matches(self, path: str, name: str) -> bool:
        return bool(self._names.fullmatch(name) or self._paths.fullmatch(path))


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        patterns = [pattern for pattern in map(_parse, lines) if pattern][::-1]
        self._for_folders = _runs(patterns)
        self._for_files = _runs([each for each in patterns if not each.folders_only])

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """True for a match, False for a negated one. The folders above `path` play no part."""
        anchored, name = _ANCHOR + path, _ANCHOR + path.rpartition("/")[2]
        for negated, run in self._for_folders if is_folder else self._for_files:
            if run.matches(anchored, name):
                return not negated
        return None


def _runs(patterns: list[_Pattern]) -> list[tuple[bool, _Run]]:
    return [(sign, _Run(list(run))) for sign, run in groupby(patterns, lambda each: each.negated)]


def _any_of(patterns: Iterable[_Pattern]) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore"):  # about a "[" or "--" between brackets
        return re.compile("|".join(f"(?:{each.expression})" for each in patterns), re.DOTALL)


def _parse(line: str) -> _Pattern | None:
    """None for a comment, and for a malformed pattern, which matches nothing in git either."""
    line = _TRAILING_SPACES.sub("", line.removesuffix("\r"))
    body = line.removeprefix("!").removesuffix("/")
    if line.startswith("#") or not body.removeprefix("/") or body.endswith("/"):
        return None
    glob = f"/{_ANCHOR}{body.removeprefix('/')}"
    for name, members in _CLASSES.items():
        glob = glob.replace(name, members)
    try:
        expression, _ = GitIgnoreSpecPattern.pattern_to_regex(
            f"{glob}/*" if glob.endswith("/**") else glob
        )
        if not expression:
            return None
        expression = _without_backtracking(_NAMED_GROUP.sub("(?:", expression))
        pattern = _Pattern(expression, line.startswith("!"), line.endswith("/"), "/" in body)
        _any_of([pattern])
    except (ValueError, re.error):
        return None
    return pattern


def _without_backtracking(expression: str) -> str:
    """What lies between two stars is taken where it first fits, which is never the worse place.

    Trying the other places too would take hours for a pattern with a dozen stars.
    """
    parts = _UP_TO_NEXT_STAR.sub(r"(?>[^/]*?\1)", expression).split(_ANY_FOLDERS)
    if len(parts) == 1:
        return parts[0]
    between = (f"(?>(?:/.+?)??{part}(?=/))" for part in parts[1:-1])
    return "".join((parts[0], *between, _ANY_FOLDERS, parts[-1]))
