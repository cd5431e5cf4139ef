"""What a checkout remembers of an agent in run/, so that agents.json changes only when asked."""

import hashlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ...core.clock import epoch_ms
from ...core.errors import RuneyaError
from ...core.files import write_atomically
from ...core.paths import private_folder
from ...core.removal import is_being_removed
from ..state.models.agent import Agent
from ..state.store.state_store import StateStore


class AgentNotes:
    def __init__(self, store: StateStore, agent: Agent) -> None:
        self._store = store
        self._agent = agent
        self._had_folder = store.data.run.exists()
        stem = store.data.run / "agents" / _digest(agent.id)
        self._seen, self._key = stem.with_suffix(".seen"), stem.with_suffix(".key")
        self._derived_from = _digest(f"{agent.passphrase} {agent.fingerprint}")

    def last_seen(self) -> int | None:
        with suppress(OSError, ValueError):
            return int(self._seen.read_text())
        with suppress(ValueError):
            return int(datetime.fromisoformat(self._agent.last_seen_at or "").timestamp() * 1000)
        return None

    def seen(self, at: int | None = None) -> None:
        if (at := at or epoch_ms()) != self.last_seen():
            self._write(self._seen, str(at))

    def key(self) -> bytes | None:
        """The proof key, if it was derived from the record as it is now."""
        with suppress(OSError, ValueError):
            derived_from, sealed = self._key.read_text().split()
            if derived_from == self._derived_from:
                return bytes.fromhex(self._store.keyring().open(sealed) or "") or None
        return None

    def keep_key(self, key: bytes) -> None:
        if self._store.data.path.is_dir():
            with suppress(OSError, RuneyaError), self._store.edit("", validate=False) as draft:
                self._write(self._key, f"{self._derived_from} {draft.seal(key.hex())}")

    def erase(self) -> None:
        for path in (self._seen, self._key):
            path.unlink(missing_ok=True)

    def _write(self, path: Path, text: str) -> None:
        if self._had_folder and is_being_removed(self._store.data.run):
            return  # it is only a cache
        if self._store.data.path.is_dir():  # never bring a deleted checkout back
            with suppress(OSError):
                private_folder(self._store.data.run)
                private_folder(path.parent)
                write_atomically(path, text.encode(), sync=False)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
