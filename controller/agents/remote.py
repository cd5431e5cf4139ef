"""A paired agent: from its record to an endpoint."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from shlex import quote

from ...core.errors import RuneyaError
from ...core.protocol.passphrase import derive_key
from ..state.models.agent import Agent
from ..state.store.state_store import StateStore
from .contact_cache import AgentNotes
from .dialing import Endpoint
from .reach import reach


class RemoteAgent:
    def __init__(
        self,
        store: StateStore,
        record: Agent,
        key: bytes | None = None,
        *,
        interactive: bool = False,
    ) -> None:
        self.record = record
        self.notes = AgentNotes(store, record)
        self._store = store
        self._interactive = interactive
        self._key = key

    @asynccontextmanager
    async def located(self) -> AsyncIterator[Endpoint]:
        key = self._key or await asyncio.to_thread(self._find_key)
        async with reach(self.record.url, interactive=self._interactive) as url:
            yield Endpoint(url, key, self.record.fingerprint)

    async def failed(self, error: RuneyaError) -> None:
        """Nothing can be done about it from here."""

    def _find_key(self) -> bytes:
        if not (key := self.notes.key()):
            key = derive_key(self._passphrase(), self.record.fingerprint)
            self.notes.keep_key(key)
        self._key = key
        return key

    def _passphrase(self) -> str:
        keyring, name = self._store.keyring(), self.record.name
        if passphrase := keyring.open(self.record.passphrase):
            return passphrase
        why = keyring.why_closed() if self.record.passphrase else "agents.json has none"
        raise RuneyaError(
            f"The passphrase of the agent '{name}' is not known: {why}.",
            f"Enter it again: runeya agent set {quote(name)} --passphrase",
        )
