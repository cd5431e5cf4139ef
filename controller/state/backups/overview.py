"""The backup settings as they are shown, with no credential."""

import time
from dataclasses import dataclass
from enum import StrEnum

from ....core.cron import Cron
from ....core.protocol.wire import Wire
from ..config.identity import timestamp
from ..store.state_store import StateStore
from .backup import unsent
from .configuration import folder_path, read_configuration
from .expiry import days_kept


class Credentials(StrEnum):
    STORED = "stored"
    ENVIRONMENT = "environment"  # boto3's usual sources


@dataclass(frozen=True, slots=True)
class BucketShown(Wire):
    url: str
    endpoint: str | None
    region: str | None
    credentials: Credentials


@dataclass(frozen=True, slots=True)
class Overview(Wire):
    schedule: str | None
    next_at: str | None
    days: float | None  # None if the setting is invalid
    folder: str | None
    s3: BucketShown | None
    unsent: list[str]  # paths of archives that have yet to reach a destination


def overview(store: StateStore) -> Overview:
    backup, bucket = read_configuration(store), None
    if s3 := backup.s3:
        source = Credentials.STORED if s3.credentials else Credentials.ENVIRONMENT
        bucket = BucketShown(s3.url, s3.endpoint, s3.region, source)
    due = Cron(backup.schedule).next_after(time.time()) if backup.schedule else None
    return Overview(
        schedule=backup.schedule,
        next_at=timestamp(due) if due else None,
        days=days_kept(store),
        folder=str(folder_path(store.data, backup.folder)) if backup.folder else None,
        s3=bucket,
        unsent=list(map(str, unsent(store))),
    )
