"""What never leaves this machine, whatever .gitignore says."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ....core.paths import FOLDER_NAME, DataDir, user_state_folder
from ....core.process.runtime import RuntimeDir
from ....core.protocol.sync import TEMPORARY_PREFIX
from ...state.store.layout import AGENTS, KEY

_PRIVATE_FOLDERS = {"logs", "history", "backups", "run", "enterprise-runs", "media"}
_PRIVATE_STARTS = (".", "#", AGENTS, "events.jsonl")  # with a dot begin the key and every draft
_EDITORS_COPIES = ("{}", "{}~", ".{}.swp", "{}.swp", "#{}#", "{}.bak", "{}.tmp", "{}.orig")


@dataclass(frozen=True, slots=True)
class Withheld:
    """Paths are in lower case, since the file system may not tell the cases apart."""

    paths: frozenset[str]
    data_folders: frozenset[str]

    @classmethod
    def of(cls, data: DataDir, env_files: Iterable[Path]) -> Self:
        def inside(paths: Iterable[Path]) -> frozenset[str]:
            # A symlink's target is as secret as the symlink.
            found = (each for path in paths for each in _spellings(path))
            under = (each for each in found if each.is_relative_to(data.root))
            return frozenset(str(each.relative_to(data.root)).lower() for each in under)

        secret = [each for path in (*env_files, data.path / KEY) for each in _spellings(path)]
        copies = [p.parent / form.format(p.name) for p in secret for form in _EDITORS_COPIES]
        folders = [user_state_folder(), RuntimeDir.of(data).path]
        return cls(inside(copies + folders), inside([data.path]))

    def covers(self, path: str) -> bool:
        folder, _, name = (path := path.lower()).rpartition("/")
        if path in self.paths or name.startswith((KEY, TEMPORARY_PREFIX)):
            return True
        if folder in self.data_folders or folder.rpartition("/")[2] == FOLDER_NAME:
            return (
                name in _PRIVATE_FOLDERS or name.startswith(_PRIVATE_STARTS) or ".private." in name
            )
        return False


def _spellings(path: Path) -> set[Path]:
    return {path, Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))}
