"""What an archive's file name says: when it was made, why, and of which checkout.

Listing and expiry go by the name alone, so they open no archive and download nothing.
"""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from ....core.errors import InvalidState
from ..checkouts.ownership import original_of
from ..checkouts.registry import read_registry
from ..store.document import read_document
from ..store.layout import LOCAL
from ..store.state_store import StateStore

MANUAL, SCHEDULED = "manual", "scheduled"

_NAME = re.compile(
    r"([a-z0-9-]+?)-([0-9]{8}T[0-9]{6}\.[0-9]{3})Z-([a-z0-9-]+)-([0-9a-f]{12})\.tar\.gz"
)
_STAMP = "%Y%m%dT%H%M%S.%f"


@dataclass(frozen=True, slots=True, order=True)
class ArchiveName:
    made_ms: int
    project: str
    reason: str
    checkout: str

    @classmethod
    def new(cls, store: StateStore, reason: str, now: float) -> Self:
        project = _slug(store.data.root.name) or "runeya"
        return cls(round(now * 1000), project, _slug(reason) or MANUAL, own_tags(store)[0])

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if found := _NAME.fullmatch(text):
            with suppress(ValueError):
                made = datetime.strptime(found[2], _STAMP).replace(tzinfo=UTC)
                return cls(round(made.timestamp() * 1000), found[1], found[3], found[4])
        return None

    @property
    def made(self) -> float:
        return self.made_ms / 1000

    def __str__(self) -> str:
        stamp = datetime.fromtimestamp(self.made, UTC).strftime(_STAMP)[:-3]
        return f"{self.project}-{stamp}Z-{self.reason}-{self.checkout}.tar.gz"


def own_tags(store: StateStore) -> list[str]:
    """What marks this checkout's archives: its stack id or, while it has none, its place."""
    place = f"{os.uname().nodename}:{store.data.path}"
    return [
        hashlib.sha256(os.fsencode(f"backup:{mark}")).hexdigest()[:12]
        for mark in filter(None, (own_stack_id(store), place))
    ]


def own_stack_id(store: StateStore) -> str:
    """Unlike `store.stack_id`, this writes nothing and works whatever the files hold."""
    registry, stored = read_registry(), None
    with suppress(InvalidState):
        stored = read_document(store.folder, LOCAL).value.get("stackId")
    if isinstance(stored, str) and stored.isprintable() and stored:
        return "" if original_of(store.data, stored, registry) else stored
    return registry[store.data.path].stack_id if store.data.path in registry else ""


def _slug(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower())[:40].strip("-")
