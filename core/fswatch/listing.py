"""What a folder holds, less what is ignored. An ignored folder is never entered."""

import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .gitignore import IGNORE_FILE, IgnoreRules, rules_above

Skip = Callable[[str, bool], bool]  # takes a path, and whether it is a folder


class Stamp(NamedTuple):
    """Differs whenever a file may have changed. A folder's has the mode alone."""

    mode: int
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        if stat.S_ISDIR(status.st_mode):
            return cls(status.st_mode)
        return cls(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


@dataclass(slots=True)
class _Folder:
    inherited: IgnoreRules
    paths: set[str] = field(default_factory=set)


class Tree:
    """Files, folders and symlinks, by their paths from the root. No symlink is followed."""

    def __init__(
        self, root: Path, skip: Skip = lambda path, is_folder: False, ignoring: bool = True
    ) -> None:
        """Without `ignoring`, it also holds what git ignores."""
        self.root = root
        self.entries: dict[str, Stamp] = {}
        self.unreadable: dict[str, OSError] = {}  # folders, which keep the entries that they had
        self.outer_rule_files: list[Path] = []
        self._skip = skip
        self._ignoring = ignoring
        self._folders: dict[str, _Folder] = {}

    @property
    def folders(self) -> Iterable[str]:
        """The root is the empty path."""
        return self._folders.keys()

    def scan(self, folders: Iterable[str] | None = None) -> set[str]:
        """Look again at these folders, or at all. Returns the paths that came, went or changed."""
        changed: set[str] = set()
        everything = folders is None or not self._folders
        if everything:
            rules, self.outer_rule_files = rules_above(self.root)
            self._folders.setdefault("", _Folder(rules)).inherited = rules
        for start in [""] if everything else sorted(folders or ()):
            todo = [start] if start in self._folders else []
            while todo:
                todo += self._list(todo.pop(), changed, everything)
        return changed

    def _list(self, path: str, changed: set[str], everything: bool) -> list[str]:
        """Returns the folders in it that need a look too."""
        folder, place = self._folders[path], os.path.join(self.root, path)
        rules = folder.inherited.with_file(os.path.join(place, IGNORE_FILE))
        self.unreadable.pop(path, None)
        try:
            found = self._read(place, f"{path}/" if path else "", rules)
        except OSError as error:
            if not (path and isinstance(error, FileNotFoundError | NotADirectoryError)):
                self.unreadable[path] = error
                return []
            found = {}
        for gone in folder.paths - found.keys():
            self._drop(gone, changed)
        folder.paths, deeper = set(found), []
        for each, stamp in found.items():
            if each in self._folders and not stamp.is_folder:
                self._drop(each, changed)
            if self.entries.get(each) != stamp:
                self.entries[each] = stamp
                changed.add(each)
            if stamp.is_folder:
                inherited = rules.inside(each.rpartition("/")[2])
                known = self._folders.setdefault(each, _Folder(inherited))
                if everything or each in changed or known.inherited != inherited:
                    known.inherited = inherited
                    deeper.append(each)
        return deeper

    def _read(self, place: str, prefix: str, rules: IgnoreRules) -> dict[str, Stamp]:
        found: dict[str, Stamp] = {}
        with os.scandir(place) as listing:
            for item in listing:
                path, is_folder = prefix + item.name, item.is_dir(follow_symlinks=False)
                if item.name == ".git" or (self._ignoring and rules.ignores(item.name, is_folder)):
                    continue
                wanted = is_folder or item.is_symlink() or item.is_file()  # no socket or pipe
                if wanted and not self._skip(path, is_folder):
                    try:
                        found[path] = Stamp.of(item.stat(follow_symlinks=False))
                    except FileNotFoundError:
                        continue
        return found

    def _drop(self, path: str, changed: set[str]) -> None:
        todo = [path]
        while todo:
            changed.add(path := todo.pop())
            del self.entries[path]
            self.unreadable.pop(path, None)
            if folder := self._folders.pop(path, None):
                todo += folder.paths
