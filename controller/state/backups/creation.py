"""Making an archive in the checkout's own `backups/`."""

import gzip
import io
import os
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from ....core.errors import RuneyaError
from ....core.files import sync_folder
from ....core.paths import private_folder
from ....core.version import VERSION
from ..config.identity import timestamp
from ..store.state_store import StateStore
from .manifest import BACKUPS, FORMAT, FORMAT_VERSION, MANIFEST, PREFIX, Manifest
from .names import ArchiveName
from .snapshot import Snapshot

_SPOOLED_IN_MEMORY = 16 * 2**20
_TEMPORARY = ".runeya-backup-"
_ABANDONED_AFTER_S = 86_400


@dataclass(frozen=True, slots=True)
class Made:
    path: Path
    manifest: Manifest


def create_backup(store: StateStore, reason: str) -> Path:
    """Works whatever the files hold, and under the write lock. `reason` goes into the name."""
    return make_archive(store, reason).path


def make_archive(store: StateStore, reason: str, now: float | None = None) -> Made:
    try:
        with taking_snapshot(store) as snapshot:
            return write_archive(store, snapshot, reason, now)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise RuneyaError(
            f"No backup was made: {place}{error.strerror or error}.",
            f"Check the free space and the permissions of {store.data.path}.",
        ) from error


@contextmanager
def taking_snapshot(store: StateStore) -> Iterator[Snapshot]:
    home = store.data.path
    with tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY, dir=str(home)) as spool:
        with store.folder.locked(writing=True):
            store.folder.finish_interrupted_write()
            snapshot = Snapshot(home, store.keyring().known_keys(), spool)
            snapshot.take()
        yield snapshot


def write_archive(
    store: StateStore, snapshot: Snapshot, reason: str, now: float | None = None
) -> Made:
    with store.folder.locked(writing=True):
        store.folder.keep_private_files_out_of_git()
        name = ArchiveName.new(store, reason, time.time() if now is None else now)
    folder = private_folder(store.data.path / BACKUPS)
    manifest = Manifest(
        format=FORMAT,
        version=FORMAT_VERSION,
        created_at=timestamp(name.made),
        reason=reason,
        runeya=VERSION,
        files={each: file.checksum for each, file in snapshot.files.items()},
        folders=tuple(snapshot.folders),
        left_out=tuple(snapshot.left_out),
    )
    with temporary_in(folder) as temporary:
        with open(temporary, "wb") as file:
            _pack(manifest, snapshot, int(name.made), file)
            file.flush()
            os.fsync(file.fileno())
        with store.folder.locked(writing=True):  # two may be made in one millisecond
            while os.path.lexists(folder / str(name)):
                name = replace(name, made_ms=name.made_ms + 1)
            os.replace(temporary, folder / str(name))
    sync_folder(folder)
    return Made(folder / str(name), manifest)


@contextmanager
def temporary_in(folder: Path) -> Iterator[Path]:
    """An empty file of mode 0600, which is removed unless it was renamed."""
    for left in folder.glob(f"{_TEMPORARY}*.tmp"):  # by a crash, in a folder that nothing prunes
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - _ABANDONED_AFTER_S:
                left.unlink()
    descriptor, name = tempfile.mkstemp(prefix=_TEMPORARY, suffix=".tmp", dir=folder)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        with suppress(OSError):
            os.unlink(name)


def _pack(manifest: Manifest, snapshot: Snapshot, now: int, file: IO[bytes]) -> None:
    text = manifest.dumps().encode()
    with (
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as tar,
    ):
        tar.addfile(_header(MANIFEST, 0o600, now, len(text)), io.BytesIO(text))
        for name in snapshot.folders:
            header = _header(PREFIX + name, 0o700, now, 0)
            header.type = tarfile.DIRTYPE
            tar.addfile(header)
        snapshot.spool.seek(0)
        for name, copied in snapshot.files.items():
            mode = 0o700 if copied.executable else 0o600
            header = _header(PREFIX + name, mode, copied.modified, copied.checksum.size)
            tar.addfile(header, snapshot.spool)


def _header(name: str, mode: int, modified: int, size: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.mode, header.mtime, header.size = mode, modified, size
    return header
