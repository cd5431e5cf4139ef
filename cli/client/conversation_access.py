"""Stored conversations: through the controller if one runs, and else straight from the file."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from ...core.errors import BadRequest, Unreachable
from ...core.paths import DataDir
from ...core.protocol.conversation import ConversationRow, Transcript
from ...core.protocol.wire import encode
from .connection import Client, NotRunning

if TYPE_CHECKING:
    from ...controller.ai.conversations.store import ConversationStore


def path_of(reference: str) -> str:
    if not reference.strip():
        raise BadRequest("The conversation's id is empty.", "See: runeya conversation list")
    return f"/conversations/{quote(reference, '', errors='replace')}"


class StoredConversations:
    def __init__(self, data: DataDir) -> None:
        self._client = Client(data)

    def rows(self, search: str = "", archived: bool | None = None) -> list[ConversationRow]:
        query = {"search": search} | ({} if archived is None else {"archived": archived})
        path = f"/conversations?{urlencode(query, errors='replace')}"
        found = self._ask("GET", path, None, lambda store: store.rows(search, archived))
        return list(map(ConversationRow.from_json, found))

    def read(self, reference: str) -> Transcript:
        path = self._path(reference)
        return Transcript.from_json(
            self._ask("GET", path, None, lambda s: s.read(reference).transcript)
        )

    def amend(
        self, reference: str, title: str | None = None, archived: bool | None = None
    ) -> ConversationRow:
        path, body = self._path(reference), {"title": title, "archived": archived}
        row = self._ask("PATCH", path, body, lambda s: s.amend(reference, title, archived))
        return ConversationRow.from_json(row)

    def cancel(self, reference: str) -> ConversationRow:
        path = f"{self._path(reference)}/cancel"
        row = self._ask("POST", path, {}, lambda store: store.stop_waiting(reference))
        return ConversationRow.from_json(row)

    def delete(self, reference: str) -> ConversationRow:
        row = self._ask("DELETE", self._path(reference), None, lambda s: s.delete(reference))
        return ConversationRow.from_json(row)

    def _path(self, reference: str) -> str:
        if {"{", "}"} & set(reference):  # no route takes these, so it goes by its id
            reference = self._store().find(reference).id
        return path_of(reference)

    def _ask(
        self,
        method: str,
        path: str,
        body: dict[str, Any] | None,
        inactive: Callable[["ConversationStore"], object],
    ) -> Any:
        if self._client.runtime.controller.holder():
            with suppress(NotRunning, Unreachable):
                return self._client.call(method, path, body)
        return encode(inactive(self._store()))

    def _store(self) -> "ConversationStore":
        from ...controller.ai.conversations.store import ConversationStore
        from ...controller.state.secrets.known_secrets import masker_of
        from ...controller.state.store.state_store import StateStore

        store = StateStore(self._client.data)
        return ConversationStore(store, masker_of(store).mask_text)
