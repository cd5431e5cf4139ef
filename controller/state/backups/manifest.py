"""The archive's format: a gzipped tar of `manifest.json`, and then `state/` with what it lists."""

from dataclasses import dataclass
from enum import StrEnum

from ....core.protocol.wire import Wire
from ..store.layout import COMMITTED_FILES, KEY, MEDIA, PRIVATE_FILES, SINGLE_PROJECT

FORMAT = "runeya-backup"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PREFIX = "state/"

BACKUPS = "backups"
HISTORY = "history"
WORKSPACES = "enterprise-runs"
EXAMPLE = "example"  # the programs without which the example's services can't run
FOLDERS = (HISTORY, WORKSPACES, MEDIA, EXAMPLE)

MOST_BYTES = 8 * 2**30
MOST_ENTRIES = 500_000
MOST_MANIFEST_BYTES = 128 * 2**20
CHUNK_BYTES = 2**18


@dataclass(frozen=True, slots=True)
class Checksum(Wire):
    size: int
    sha256: str


class Why(StrEnum):
    KEY = "key"
    LINK = "link"
    SPECIAL = "special"  # a socket, a pipe or a device
    UNREADABLE = "unreadable"


@dataclass(frozen=True, slots=True)
class Omission(Wire):
    name: str
    why: Why
    target: str | None = None  # of a link, so that it can be made again


@dataclass(frozen=True, slots=True)
class Manifest(Wire):
    format: str
    version: int
    created_at: str
    reason: str
    runeya: str  # the release that made it
    files: dict[str, Checksum]
    folders: tuple[str, ...] = ()
    left_out: tuple[Omission, ...] = ()

    @property
    def size(self) -> int:
        return sum(checksum.size for checksum in self.files.values())


def belongs(name: str, *, is_folder: bool = False) -> bool:
    """Whether an archive may hold `name`, which is relative to the data folder."""
    parts = name.split("/")
    if "\0" in name or not {"", ".", ".."}.isdisjoint(parts):
        return False
    if is_folder or len(parts) > 1:
        return parts[0] in FOLDERS
    folded = name.casefold()  # as macOS compares them
    return not (
        folded in (*FOLDERS, BACKUPS, "logs", "run", ".git")
        or folded.startswith((KEY, "events.jsonl"))
        or (folded.startswith(".") and folded.endswith(".tmp"))
    )


def is_state(name: str) -> bool:
    """Whether `name` is a file of ours, of any layout, rather than one that a user put there."""
    named = name in (*COMMITTED_FILES, *PRIVATE_FILES, SINGLE_PROJECT)
    return named or ("/" not in name and ".private." in name)
