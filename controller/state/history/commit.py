"""A commit and the head, as they are stored."""

import hashlib
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from ....core.errors import RuneyaError
from ....core.protocol.wire import Wire

FORMAT = 1
FOLDER = "history"
HEAD = f"{FOLDER}/head.json"
COMMITS = f"{FOLDER}/commits"
TEXTS = f"{FOLDER}/texts"

State = dict[str, str | None]  # for each committed file, the digest of its text


class Unreadable(RuneyaError):
    """A part of the history is missing, damaged, or under a key that is not here."""


class Op(StrEnum):
    ADD = "add"
    REPLACE = "replace"
    REMOVE = "remove"
    REFORMAT = "reformat"  # only shown: comments or layout
    REENCRYPT = "reencrypt"  # only shown
    UNDO = "undo"  # only stored
    RESTORE = "restore"  # only stored: "NAME/BACKUP", for a file whose old content is in a backup


@dataclass(frozen=True, slots=True)
class Operation(Wire):
    op: Op
    target: str  # a file; or the commit that an undo went back to, where the next one goes on


@dataclass(frozen=True, slots=True)
class Commit(Wire):
    hash: str
    parent_hash: str | None
    message: str
    operations: tuple[Operation, ...]
    state_after: dict[str, str | None]
    timestamp: int  # epoch ms

    def hashed(self) -> Self:
        return replace(self, hash=digest_of(replace(self, hash="").dumps().encode()))

    @property
    def short(self) -> str:
        return self.hash[:8]

    @property
    def went_back_to(self) -> str | None:
        return next((each.target for each in self.operations if each.op is Op.UNDO), None)

    @property
    def restored(self) -> dict[str, str]:
        """Map what it changed beyond the history's reach to the backup that has it as it was."""
        parts = (each.target.partition("/") for each in self.operations if each.op is Op.RESTORE)
        return {name: backup for name, _, backup in parts}


@dataclass(frozen=True, slots=True)
class Head(Wire):
    version: int = FORMAT
    hash: str | None = None
    oldest: str | None = None  # retention has taken what came before this one
    hidden: tuple[str, ...] = ()  # as ciphertexts: secrets that old texts hold as plain values


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def is_digest(text: object) -> bool:
    return isinstance(text, str) and len(text) == 32 and not text.strip("0123456789abcdef")
