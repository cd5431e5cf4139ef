"""What sync has put in a workdir. It is a journal, so that a save costs one line."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.files import write_atomically
from ...core.paths import private_folder


class Placed(NamedTuple):
    stamp: str  # of the original
    digest: str
    trace: str  # of the copy, as sync left it
    owned: bool  # False for what was there already, which sync never deletes


class Index:
    def __init__(self, path: Path) -> None:
        """A lost file or a torn line only costs sending those files again."""
        self.entries: dict[str, Placed] = {}
        self._path = path
        self._unsaved: dict[str, Placed | None] = {}
        with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
            for line in path.read_bytes().splitlines():
                for key, fields in json.loads(line).items():
                    self.note(key, fields and Placed(*fields))
        self._unsaved.clear()
        private_folder(path.parent)
        write_atomically(path, json.dumps(self.entries).encode() + b"\n", sync=False)

    def note(self, path: str, placed: Placed | None) -> None:
        self._unsaved[path] = placed
        if placed:
            self.entries[path] = placed
        else:
            self.entries.pop(path, None)

    def save(self) -> None:
        if self._unsaved:
            with self._path.open("a") as file:
                file.write(json.dumps(self._unsaved) + "\n")
            self._unsaved.clear()
