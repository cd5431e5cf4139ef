"""What `watch` or `inputs` globs select, and which folders need no look."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..protocol.sync import TEMPORARY_PREFIX
from .gitignore import IGNORE_FILE, rules_above
from .patterns import Patterns

_WILD = re.compile(r"[*?\[\\]")
_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 256
# Left out even with no .gitignore, unless a glob spells them out.
_NOISE = Patterns(
    [
        *("node_modules/", "__pycache__/", ".venv/", ".*_cache/", ".hg/", ".svn/", ".DS_Store"),
        *(".*.sw?", "4913", "*~", ".#*", "[#]*#", "*.kate-swp", "*.crswap", "*___jb_*___"),
        *("*.tmp", "*.tmp.[0-9]*", ".goutputstream-*", f"{TEMPORARY_PREFIX}*"),
    ]
)


class Place(NamedTuple):
    """A folder that is watched as one tree."""

    root: Path
    ignoring: bool = True  # whether .gitignore applies


class Selection:
    """The files under one root that a service watches. Paths are from that root."""

    def __init__(self, root: Path, globs: Sequence[str], cwd: Path, excluded: Patterns) -> None:
        self.root, self._cwd, self._excluded = root, cwd, excluded
        self._included = Patterns(f"/{glob}" for glob in globs)
        self._stems = ["/".join(_stem(glob)) + "/" if _stem(glob) else "" for glob in globs]

    def name_of(self, path: str) -> str:
        """As the service sees it."""
        return path if self.root == self._cwd else os.path.relpath(self.root / path, self._cwd)

    def may_hold(self, folder: str) -> bool:
        inside = f"{folder}/"
        near = any(stem.startswith(inside) or inside.startswith(stem) for stem in self._stems)
        return near and not self._is_left_out(folder, is_folder=True)

    def selects(self, file: str) -> bool:
        steps = list(_steps(file))
        if not any(self._included.verdict(*step) for step in steps):
            return False
        return not any(self._is_left_out(*step) for step in steps)

    def _is_left_out(self, path: str, is_folder: bool) -> bool:
        if self._excluded.verdict(self.name_of(path), is_folder):
            return True
        spelled_out = any(stem.startswith(f"{path}/") for stem in self._stems)
        return not spelled_out and bool(_NOISE.verdict(path, is_folder))


def selections(
    folder: str, watch: Iterable[str], ignored_too: bool = False
) -> dict[Place, Selection]:
    """Mostly one, for `folder` itself. It reads ignore files, but lists no folder."""
    cwd = Path(os.path.realpath(folder))
    globs = [each for glob in watch if glob.strip() for each in _alternatives(glob.strip())]
    excluded = Patterns(re.sub(r"^\./", "/", glob[1:]) for glob in globs if glob[0] == "!")
    by_place: dict[Place, list[str]] = defaultdict(list)
    for glob in [glob for glob in globs if glob[0] != "!"] or ["**"]:
        place, rest = _locate(cwd, glob)
        by_place[place._replace(ignoring=False) if ignored_too else place].append(rest)
    return {place: Selection(place.root, each, cwd, excluded) for place, each in by_place.items()}


class Link(Selection):
    """One name in a folder, where a symlink is or may come."""

    def __init__(self, path: Path, folder: str) -> None:
        super().__init__(path.parent, (), Path(os.path.realpath(folder)), Patterns(()))
        self._name = path.name

    def may_hold(self, folder: str) -> bool:
        return False

    def selects(self, file: str) -> bool:
        return file == self._name


def links(folder: str, watch: Iterable[str]) -> dict[Path, str | None]:
    """Map the symlinks that the globs lead through to their targets; None where one may come."""
    found: dict[Path, str | None] = {}
    globs = [each for glob in watch for each in _alternatives(glob.strip()) if each[0] != "!"]
    stems = {"/".join(_stem(os.path.expanduser(glob))) for glob in globs}
    todo = [Path(folder, stem) for stem in ("", *stems)]
    while todo:
        whole = todo.pop()
        for step in (*reversed(whole.parents), whole):
            if (exists := os.path.lexists(step)) and not os.path.islink(step):
                continue
            path = Path(os.path.realpath(step.parent), step.name)
            if path not in found and os.access(path.parent, os.W_OK):  # not the system's own
                with suppress(OSError):
                    found[path] = target = os.readlink(path) if exists else None
                    todo += [path.parent / target] if target else []
    return found


def _locate(cwd: Path, glob: str) -> tuple[Place, str]:
    if "/" not in glob and _WILD.search(glob):
        return Place(cwd), f"**/{glob}"
    stem = _stem(glob := os.path.expanduser(glob))
    rest = "/".join(glob.split("/")[len(stem) :]).rstrip("/")
    named = Path(os.path.realpath(cwd / "/".join(stem)))
    if named.is_relative_to(cwd) and not _is_ignored(cwd, named):
        return Place(cwd), "/".join(filter(None, (*named.relative_to(cwd).parts, rest))) or "**"
    if rest or os.path.isdir(named):
        return Place(named), rest or "**"
    return Place(named.parent, ignoring=False), named.name


def _is_ignored(cwd: Path, named: Path) -> bool:
    rules, folder = rules_above(cwd)[0], cwd
    for name in named.relative_to(cwd).parts:
        rules, folder = rules.with_file(folder / IGNORE_FILE), folder / name
        if rules.ignores(name, is_folder=not os.path.isfile(folder)):
            return True
        rules = rules.inside(name)
    return False


def _stem(glob: str) -> list[str]:
    """The names before the first wildcard."""
    return list(takewhile(lambda name: not _WILD.search(name), glob.split("/")))


def _steps(file: str) -> Iterator[tuple[str, bool]]:
    """The file and each folder above it, with whether that is a folder."""
    yield file, False
    while file := file.rpartition("/")[0]:
        yield file, True


def _alternatives(glob: str) -> list[str]:
    todo, done = [glob], []
    while todo and len(done) < _MOST_ALTERNATIVES:
        if found := _BRACES.search(glob := todo.pop()):
            todo += (glob[: found.start()] + c + glob[found.end() :] for c in found[1].split(","))
        elif glob:
            done.append(glob)
    return done
