"""A copy of the data folder at one moment, which can be compressed once the lock is let go."""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ....core.errors import RuneyaError
from ..secrets.cipher import key_spellings
from ..store.layout import KEY
from .manifest import (
    CHUNK_BYTES,
    EXAMPLE,
    FOLDERS,
    HISTORY,
    MOST_BYTES,
    MOST_ENTRIES,
    WORKSPACES,
    Checksum,
    Omission,
    Why,
    belongs,
    is_state,
)
from .names import ArchiveName

_LONGEST_SPELLING = 64


@dataclass(frozen=True, slots=True)
class CopiedFile:
    checksum: Checksum
    executable: bool
    modified: int


class Snapshot:
    """The files lie end to end in `spool`. Each is read once, as a workspace may be changing."""

    def __init__(self, home: Path, keys: Iterable[bytes], spool: IO[bytes]) -> None:
        self.spool = spool
        self.files: dict[str, CopiedFile] = {}
        self.folders: list[str] = []
        self.left_out: list[Omission] = []
        self._home = home
        self._keys = set(keys)
        self._spellings = {each for key in self._keys for each in key_spellings(key)}

    def take(self) -> None:
        """The caller holds the lock. Links are followed at the top alone, as runeya does."""
        for name in sorted(os.listdir(self._home)):
            if belongs(name) and not ArchiveName.parse(name) and os.path.isfile(self._home / name):
                self._visit(name, follow=True)
        waiting = [name for name in reversed(FOLDERS) if os.path.isdir(self._home / name)]
        while waiting:
            name = waiting.pop()
            waiting += reversed(self._visit(name, follow=name in FOLDERS))

    def _visit(self, name: str, *, follow: bool) -> list[str]:
        """Returns the names inside it."""
        path = self._home / name
        try:
            mode = os.stat(path, follow_symlinks=follow).st_mode
            if stat.S_ISDIR(mode):
                inside = sorted(filter(lambda child: _is_wanted(name, child), os.listdir(path)))
                self.folders.append(name)
                return [f"{name}/{child}" for child in inside]
            if stat.S_ISLNK(mode):
                self.left_out.append(Omission(name, Why.LINK, os.readlink(path)))
            elif not stat.S_ISREG(mode):
                self.left_out.append(Omission(name, Why.SPECIAL))
            elif path.name == KEY or not self._copy(name, follow=follow):
                self.left_out.append(Omission(name, Why.KEY))
        except FileNotFoundError:
            pass  # removed since it was listed
        except PermissionError:
            if is_state(name):
                raise
            self.left_out.append(Omission(name, Why.UNREADABLE))
        return []

    def _copy(self, name: str, *, follow: bool) -> bool:
        """False, with nothing copied, if the file holds a key."""
        # Leaving out a state file for what someone typed into it would make the backup useless.
        ours = is_state(name) or name.startswith(f"{HISTORY}/")
        needles = self._keys if ours else self._spellings
        start, digest, tail = self.spool.tell(), hashlib.sha256(), b""
        flags = os.O_RDONLY | os.O_NONBLOCK | (0 if follow else os.O_NOFOLLOW)
        with open(os.open(self._home / name, flags), "rb") as file:
            status = os.fstat(file.fileno())
            self._refuse_too_much(start + status.st_size)
            while chunk := file.read(CHUNK_BYTES):
                window = tail + chunk
                if any(needle in window for needle in needles):
                    self.spool.seek(start)
                    return False
                tail = window[-_LONGEST_SPELLING:]
                digest.update(chunk)
                self.spool.write(chunk)
                self._refuse_too_much(self.spool.tell())
        checksum = Checksum(self.spool.tell() - start, digest.hexdigest())
        self.files[name] = CopiedFile(checksum, bool(status.st_mode & 0o100), int(status.st_mtime))
        return True

    def _refuse_too_much(self, size: int) -> None:
        if size > MOST_BYTES or len(self.files) + len(self.folders) >= MOST_ENTRIES:
            raise RuneyaError(
                f"A backup is limited to {MOST_BYTES // 2**30} GiB and {MOST_ENTRIES:,} files.",
                f"Move what you can out of {self._home / WORKSPACES}.",
            )


def _is_wanted(folder: str, child: str) -> bool:
    is_cache = child == "__pycache__" and folder.partition("/")[0] == EXAMPLE
    return not (is_cache or ArchiveName.parse(child))
