"""What restoring an archive would change, by the names at the top of the data folder."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from ...core.wire import Wire
from ..state.layout import IGNORE_FILE
from .manifest import FOLDERS, WORKSPACES, Checksum, Manifest, is_state

Contents = dict[str, dict[str, Checksum | None]]  # by top name, then whole name; None for a folder


class Action(StrEnum):
    ADD = "add"
    REPLACE = "replace"
    REMOVE = "remove"


@dataclass(frozen=True, slots=True)
class Difference(Wire):
    name: str
    action: Action

    @property
    def shown(self) -> str:
        return f"{self.name}/" if self.name in FOLDERS else self.name


def contents(files: Mapping[str, Checksum], folders: Iterable[str]) -> Contents:
    grouped: Contents = {}
    for name in (*folders, *files):
        grouped.setdefault(name.partition("/")[0], {})[name] = files.get(name)
    return grouped


def wanted_contents(manifest: Manifest, state: Mapping[str, bytes]) -> Contents:
    """`state` has the archive's state files as they are to be written."""
    sums = {n: Checksum(len(data), hashlib.sha256(data).hexdigest()) for n, data in state.items()}
    rest = {name: each for name, each in manifest.files.items() if not is_state(name)}
    return contents({**rest, **sums}, manifest.folders)


def differences(present: Contents, wanted: Contents) -> list[Difference]:
    found = []
    # An old ignore file may let git see private files.
    for name in sorted({*present, *wanted} - {IGNORE_FILE}):
        if name not in present:
            found.append(Difference(name, Action.ADD))
        elif name not in wanted:
            if is_state(name) or name == WORKSPACES:  # a user's own files stay, and so does history
                found.append(Difference(name, Action.REMOVE))
        elif present[name] != wanted[name]:
            found.append(Difference(name, Action.REPLACE))
    return found
