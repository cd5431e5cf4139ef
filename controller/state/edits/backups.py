"""Changing when backups are made, where they go and how long they are kept."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ....core.errors import BadRequest, RuneyaError
from ....core.extras import has_extra
from ....core.paths import private_folder
from ..backups.configuration import folder_path, validated
from ..backups.manifest import BACKUPS
from ..models.backup import S3, split_s3_url
from ..store.draft import Draft
from ..store.records import Edited, child
from ..store.state_store import StateStore

_CREDENTIALS = ("accessKeyId", "secretAccessKey")


class Part(StrEnum):
    SCHEDULE = "schedule"
    FOLDER = "folder"
    S3 = "s3"
    ENDPOINT = "endpoint"
    REGION = "region"
    CREDENTIALS = "credentials"
    ALL = "all"


@dataclass(frozen=True, slots=True)
class BackupRequest:
    """What is None stays as it is."""

    schedule: str | None = None
    folder: Path | None = None
    s3: str | None = None  # s3://BUCKET/PREFIX
    endpoint: str | None = None
    region: str | None = None
    credentials: tuple[str, str] | None = field(default=None, repr=False)
    days: float | None = None


def set_backup(store: StateStore, request: BackupRequest) -> Edited:
    if request == BackupRequest():
        raise BadRequest("There is nothing to change.", "See: runeya backup set --help")
    with store.edit("Changed the backup settings.") as draft:
        entry = _entry(draft)
        if request.schedule is not None:
            entry["schedule"] = request.schedule.strip()
        if request.folder is not None:
            entry["folder"] = _folder_to_store(store, request.folder, draft)
        if any(
            each is not None
            for each in (request.s3, request.endpoint, request.region, request.credentials)
        ):
            _set_s3(draft, entry, request)
        if request.days is not None:
            days = int(request.days) if request.days.is_integer() else request.days
            child(draft.settings, "retention", dict)["backupDays"] = days
        _tidy(draft)
        if (folder := validated(entry).folder) and request.folder is not None:
            _create(folder_path(store.data, folder))
    return Edited.by(draft)


def unset_backup(store: StateStore, parts: Collection[Part]) -> Edited:
    with store.edit(f"Removed from the backup settings: {', '.join(parts)}.") as draft:
        entry = _entry(draft)
        s3: dict[str, Any] = entry["s3"] if isinstance(entry.get("s3"), dict) else {}
        for part in parts:
            if part is Part.ALL:
                entry.clear()
            elif part in (Part.SCHEDULE, Part.FOLDER, Part.S3):
                entry.pop(part, None)
            else:
                for key in _CREDENTIALS if part is Part.CREDENTIALS else [part]:
                    s3.pop(key, None)
        _tidy(draft)
    return Edited.by(draft)


def _entry(draft: Draft) -> dict[str, Any]:
    if not isinstance(draft.local.get("backup"), dict):
        draft.local["backup"] = {}
    entry = draft.local["backup"]
    if isinstance(s3 := entry.get("s3"), dict):
        draft.hide(*(str(s3[key]) for key in _CREDENTIALS if s3.get(key)))
    return entry


def _tidy(draft: Draft) -> None:
    if not draft.local["backup"]:
        del draft.local["backup"]


def _set_s3(draft: Draft, entry: dict[str, Any], request: BackupRequest) -> None:
    written = S3.from_shorthand(entry.get("s3"))
    s3 = entry["s3"] = written if isinstance(written, dict) else {}
    if request.s3 is not None:
        s3["bucket"], prefix = split_s3_url(request.s3)
        s3["prefix"] = prefix.strip("/")
    if not s3.get("bucket"):
        raise BadRequest("No bucket is named.", "Add: --s3 s3://BUCKET/PREFIX", field="s3")
    for key, value in (("endpoint", request.endpoint), ("region", request.region)):
        if value is not None:
            s3[key] = value.strip()
    for key, secret in zip(_CREDENTIALS, request.credentials or (), strict=False):
        if not (secret and secret.isascii() and secret.isprintable()):
            raise BadRequest(f"The {key} is empty, or not plain ASCII.", "Copy it again.")
        s3[key] = draft.seal(secret, replacing=s3.get(key))
    if not has_extra("s3"):
        draft.warnings.append("Copying to S3 will fail until runeya's 's3' extra is installed.")


def _folder_to_store(store: StateStore, folder: Path, draft: Draft) -> str:
    path = Path(os.path.abspath(os.path.expanduser(folder)))
    if path.is_relative_to(store.data.path) and path != store.data.path / BACKUPS:
        raise BadRequest(
            f"{path} is inside the folder that is backed up.", "Choose one outside it."
        )
    if not path.is_relative_to(store.data.root):
        return str(path)
    if not path.is_relative_to(store.data.path):
        draft.warnings.append(f"{path} is inside the checkout. Keep it out of git.")
    return str(path.relative_to(store.data.root))


def _create(folder: Path) -> None:
    try:
        private_folder(folder)
    except OSError as error:
        raise RuneyaError(
            f"The folder {folder} can't be made: {error.strerror}.", "Choose another."
        ) from None
