"""Where archives are kept: always the checkout's own folder, and any configured destination."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ....core.errors import RuneyaError
from ....core.files import sync_folder
from ..models.backup import Backup
from ..store.state_store import StateStore
from .configuration import folder_path
from .creation import temporary_in
from .expiry import archives_in
from .manifest import BACKUPS
from .names import ArchiveName
from .s3 import Bucket


class Folder:
    """It is never created here: a missing one may be a disk that is not mounted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.label = str(path)

    def location_of(self, name: ArchiveName) -> str:
        return str(self.path / str(name))

    def archives(self) -> dict[ArchiveName, int]:
        with self._explaining("list"):
            return archives_in(self.path)

    def put(self, archive: Path) -> None:
        with self._explaining("write to"), temporary_in(self.path) as temporary:
            with archive.open("rb") as source, temporary.open("wb") as copy:
                shutil.copyfileobj(source, copy)
                copy.flush()
                os.fsync(copy.fileno())
            os.replace(temporary, self.path / archive.name)
            sync_folder(self.path)

    def remove(self, name: ArchiveName) -> None:
        with self._explaining("remove from"):
            (self.path / str(name)).unlink(missing_ok=True)

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise RuneyaError(
                f"Can't {verb} {self.label}: there is no such folder.",
                "Mount or create it, or name another: runeya backup set --folder FOLDER",
            ) from None
        except OSError as error:
            raise RuneyaError(
                f"Can't {verb} {self.label}: {error.strerror}.",
                "Check its free space and its permissions.",
            ) from None


Place = Folder | Bucket


def own_folder(store: StateStore) -> Folder:
    return Folder(store.data.path / BACKUPS)


def destinations(store: StateStore, backup: Backup) -> list[Place]:
    places: list[Place] = []
    if backup.folder and (path := folder_path(store.data, backup.folder)) != own_folder(store).path:
        places.append(Folder(path))
    if backup.s3:
        places.append(Bucket(backup.s3, store.keyring()))
    return places
