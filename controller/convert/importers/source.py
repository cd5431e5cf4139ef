"""A file to import, and the files around it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ....core.errors import InvalidState, NotFound
from ...state.store.text_files import decode_text, line_at, read_bytes, refuse_merge_conflict

_LARGEST_FILE = 4 * 2**20


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    root: Path
    text: str = field(repr=False)

    @classmethod
    def read(cls, path: Path, root: Path) -> Self:
        path = path.absolute().parent.resolve() / path.name  # a linked file counts where it is
        label = from_root(path, root)
        content = read_bytes(path, label, _LARGEST_FILE)
        if content is None:
            raise NotFound(
                f"There is no file {label}.", "Check the path, or leave it out to search for one."
            )
        text = decode_text(content, label)
        refuse_merge_conflict(text, label)
        if "\0" in text:
            raise InvalidState(
                f"{label}, line {line_at(text, text.index(chr(0)))}: there is a NUL character.",
                "Save the file as plain text, with the encoding UTF-8.",
            )
        return cls(path, root, text)

    @property
    def label(self) -> str:
        return from_root(self.path, self.root)

    @property
    def folder(self) -> Path:
        return self.path.parent

    def beside(self, name: str | Path) -> "Source | None":
        path = self.folder / name
        return Source.read(path, self.root) if os.path.isfile(path) else None

    def place(self, line: int | None) -> str:
        return f"{self.label}, line {line}" if line else self.label


def from_root(path: Path, root: Path) -> str:
    """Relative where that holds in every clone, and else absolute."""
    plain = Path(os.path.normpath(path))
    return str(plain.relative_to(root) if plain.is_relative_to(root) else plain)
