"""Which archives have been kept long enough."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ....core.clock import DAY_S
from ....core.errors import InvalidState
from ..store.document import read_document
from ..store.layout import SETTINGS
from ..store.state_store import StateStore
from .manifest import BACKUPS
from .names import MANUAL, SCHEDULED, ArchiveName, own_tags


def expired_backups(store: StateStore, now: float) -> list[Path]:
    """Those on this machine: in `backups/`, and in the folder that backups are copied to."""
    from .configuration import configured_folder

    folders = dict.fromkeys(filter(None, (store.data.path / BACKUPS, configured_folder(store))))
    found: list[Path] = []
    for folder in folders:
        with suppress(OSError):
            found += (folder / str(name) for name in expired(store, archives_in(folder), now))
    return found


def expired(store: StateStore, names: Collection[ArchiveName], now: float) -> list[ArchiveName]:
    days = days_kept(store) if names else None
    return [] if days is None else too_old(names, own_tags(store), now - days * DAY_S)


def too_old(names: Iterable[ArchiveName], tags: Collection[str], limit: float) -> list[ArchiveName]:
    ours = sorted(name for name in names if name.checkout in tags)
    # The newest may be of the broken state that a restore replaced, so one more is spared.
    regular = [name for name in ours if name.reason in (MANUAL, SCHEDULED)]
    return [name for name in ours[:-1] if name.made < limit and name not in regular[-1:]]


def days_kept(store: StateStore) -> float | None:
    """None if the setting can't be read: it may well be longer than the default."""
    from ..models.settings import Retention

    try:
        written = read_document(store.folder, SETTINGS).value.get("retention") or {}
        return Retention.model_validate({"backupDays": written.get("backupDays")}).backup_days
    except (InvalidState, ValueError, AttributeError):
        return None


def archives_in(folder: Path) -> dict[ArchiveName, int]:
    """With their sizes."""
    found: dict[ArchiveName, int] = {}
    for text in os.listdir(folder):
        if (name := ArchiveName.parse(text)) and (folder / text).is_file():
            with suppress(FileNotFoundError):
                found[name] = (folder / text).stat().st_size
    return found
