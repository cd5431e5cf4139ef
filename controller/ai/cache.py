"""Embeddings and generated titles, encrypted in run/cache/. Any entry can be made again."""

import hmac
import json
import os
import time
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from pathlib import Path

from ...core.clock import DAY_S
from ...core.errors import RuneyaError
from ...core.files import write_atomically
from ...core.paths import private_folder
from ..state.retention.pruning import read_retention
from ..state.secrets.cipher import seal, unseal
from ..state.store.layout import CACHE, cache_of
from ..state.store.state_store import StateStore


class Cache:
    """The entries for one `subject`, made for one operation. Each entry has an owner, such as a
    conversation, and is deleted with it. One that can't be read or written is a miss."""

    def __init__(self, store: StateStore, *subject: object) -> None:
        self._store = store
        self._subject = json.dumps(subject).encode()
        self._key, self._oldest = None, 0.0
        with suppress(RuneyaError), store.folder.locked(writing=False):
            self._oldest = time.time() - read_retention(store).cache_days * DAY_S
            self._key = store.keyring().current

    def get(self, owner: str) -> bytes | None:
        """Return the owner's entry, and count it as used."""
        with suppress(OSError, ValueError):
            if self._key and (path := self._path(self._key, owner)).stat().st_mtime > self._oldest:
                os.utime(path)
                return unseal(self._key, path.read_text("ascii"))
        return None

    def put(self, values: Mapping[str, bytes], existing: Callable[[], Container[str]]) -> None:
        """Store by owner, under the lock, so that no deletion or key rotation is undone."""
        with suppress(OSError, RuneyaError), self._store.folder.locked(writing=False):
            if values and (key := self._store.keyring().current):
                for owner in filter(existing().__contains__, values):
                    path = self._path(key, owner)
                    private_folder(path.parent)
                    write_atomically(path, seal(key, values[owner]).encode(), sync=False)

    def _path(self, key: bytes, owner: str) -> Path:
        name = hmac.new(key, self._subject, "sha256").hexdigest()[:32]
        return self._store.data.path / cache_of(owner) / name


def cache_size(store: StateStore) -> int:
    size = 0
    for path in (store.data.path / CACHE).glob("*/*"):
        with suppress(OSError):
            size += path.stat().st_size
    return size


def clear_cache(store: StateStore) -> None:
    if (store.data.path / CACHE).exists():
        with store.folder.locked(writing=True):
            store.folder.write({CACHE: None})
