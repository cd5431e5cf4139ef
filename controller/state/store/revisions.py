"""Telling whether a state file is still what a form was filled from."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ....core.errors import BadRequest, Conflict
from .layout import COMMITTED_FILES, PRIVATE_FILES
from .state_store import StateStore

_FILES = (*COMMITTED_FILES, *PRIVATE_FILES)


def revisions(store: StateStore) -> dict[str, str]:
    with store.folder.locked(writing=False):
        return {name: _revision(store, name) for name in _FILES}


@contextmanager
def unchanged_since(store: StateStore, seen: Mapping[str, str]) -> Iterator[None]:
    """Holds the lock, so no other writer comes between the comparison and the edit inside."""
    with store.folder.locked(writing=True):
        for name, revision in seen.items():
            if name not in _FILES:
                raise BadRequest(f"There is no state file '{name}'.", f"Use {', '.join(_FILES)}.")
            if revision != _revision(store, name):
                raise Conflict(
                    f"{name} has changed since you opened it, so nothing was saved.",
                    "Look at the new version, then save again.",
                )
        yield


def _revision(store: StateStore, name: str) -> str:
    return hashlib.sha256(store.folder.read(name) or b"").hexdigest()[:16]
