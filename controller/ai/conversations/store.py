"""conversations.private.json. It works with nothing running, and every call blocks.

Nothing is cached, since `key rotate` and `backup restore` rewrite the file at any time, and a
change touches only its own entry, so one that is damaged or locked stays as it was.
"""

import json
import re
import uuid
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ....core.clock import epoch_ms
from ....core.errors import BadRequest, Conflict, NotFound, RuneyaError
from ....core.protocol.conversation import (
    LONGEST_TITLE,
    Attachment,
    ConversationRow,
    Message,
    RunStatus,
    Transcript,
)
from ...observe.notifications.notice import plain
from ...state.models.conversation import FORMAT_VERSION
from ...state.secrets.cipher import encrypt
from ...state.secrets.keyring import Keyring
from ...state.secrets.media import DIGEST, Media
from ...state.store.document import read_document, refuse_unknown_schema
from ...state.store.layout import CONVERSATIONS, cache_of, size_limit
from ...state.store.state_store import StateStore
from ...state.store.transaction import Change
from ..recall.model import chosen_encoder
from ..recall.ranking import rank_conversations
from ..redaction import masked
from .records import Session, entry_of, message_of, row_of, session_of, sparse
from .titles import CHAT, fit_title, titled

WORKSPACES = "enterprise-runs"
_FOLDER_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_AROUND_A_MATCH = 40
_OF_A_RUN = ("status", "tool", "model", "effort", "allowChanges", "contextUsage", "progress")


@dataclass(frozen=True, slots=True)
class Stored:
    transcript: Transcript
    session: Session | None


class ConversationStore:
    """A `reference` is an id, the beginning of one, or a title."""

    def __init__(
        self, store: StateStore, mask: Callable[[str], str], running: Container[str] = ()
    ) -> None:
        self._store = store
        self._mask = mask  # also on the way out, for what has become a secret since
        self._running = running

    def rows(
        self,
        search: str = "",
        archived: bool | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> list[ConversationRow]:
        """The latest first. `search` looks in titles and messages, whatever their case.

        With a sentence model it also goes by meaning, and the best come first. That can be
        long work, which `check` may end by raising.
        """
        entries, keyring = self._snapshot()
        encoder, candidates = search.strip() and chosen_encoder(), []
        pattern, found = re.compile(re.escape(search), re.IGNORECASE), []
        for number, entry in enumerate(entries, 1):
            row, items = self._open(entry, number, keyring)
            if archived not in (None, row.archived):
                continue
            if search:
                messages = list(self._messages(row, items))
                row = replace(row, match=_match(pattern, row, iter(messages)))
                candidates += [(row, messages)] if encoder else []
            if row.match or not search:
                found.append(row)
        if encoder:
            return rank_conversations(
                encoder, self._store, search, candidates[::-1], self.ids, check
            )
        return sorted(found, key=lambda row: row.updated_at)[::-1]

    def ids(self) -> set[str]:
        return {str(each.get("id")) for each in self._snapshot()[0] if isinstance(each, dict)}

    def find(self, reference: str) -> ConversationRow:
        entries, keyring = self._snapshot()
        at = self._locate(entries, reference, keyring)
        return self._open(entries[at], at + 1, keyring)[0]

    def read(self, reference: str) -> Stored:
        entries, keyring = self._snapshot()
        at = self._locate(entries, reference, keyring)
        row, items = self._open(entries[at], at + 1, keyring)
        _require_readable(row)
        return Stored(Transcript(row, tuple(self._messages(row, items))), session_of(entries[at]))

    def create(self, row: ConversationRow, messages: Sequence[Message] = ()) -> ConversationRow:
        """With no title, it goes by its neutral one and its first message."""
        now, title = epoch_ms(), fit_title(row.title, self._mask)
        neutral = None if title else fit_title(row.neutral_title or "", self._mask) or CHAT
        row = replace(row, id=row.id or str(uuid.uuid4()), title=title, neutral_title=neutral)
        row = replace(row, created_at=now, updated_at=now)
        messages = [masked(each, self._mask) for each in messages]
        with self._editing() as entries:
            sealed = self._seal([*map(sparse, messages)])
            entries.append(entry_of(row) | {"encryptedMessages": sealed})
        return titled(replace(row, message_count=len(messages)), messages, self._mask)

    def save(
        self,
        row: ConversationRow,
        session: Session | None,
        changed: Sequence[Message],
        contents: Sequence[bytes] = (),
    ) -> None:
        """What a run has done. Each message replaces the one with its uuid, or is appended."""
        with self._editing(contents) as entries:
            keyring = self._store.keyring()
            at = self._locate(entries, row.id, keyring, exactly=True)
            stored, items = self._open(entries[at], at + 1, keyring)
            _require_readable(stored)
            new = {message.uuid: sparse(message) for message in changed}
            items = [new.pop(str(i.get("uuid")), i) if isinstance(i, dict) else i for i in items]
            fields = {key: value for key, value in row.to_json().items() if key in _OF_A_RUN}
            fields |= {"session": session and session.to_json(), "updatedAt": row.updated_at}
            fields["version"] = FORMAT_VERSION
            fields["encryptedMessages"] = self._seal([*items, *new.values()])
            entries[at] = {k: v for k, v in (entries[at] | fields).items() if v is not None}

    def amend(
        self, reference: str, title: str | None = None, archived: bool | None = None
    ) -> ConversationRow:
        """It needs no key."""
        changes: dict[str, Any] = {} if archived is None else {"archived": archived}
        if title is not None:
            if not plain(title) or len(title) > LONGEST_TITLE:
                fix = f"Give it 1 to {LONGEST_TITLE} characters."
                raise BadRequest("The title is empty or too long.", fix, field="title")
            changes |= {"title": fit_title(title, self._mask), "autoTitle": False}
        return self._change(reference, lambda _: changes)

    def entitle(self, seen: ConversationRow, title: str) -> ConversationRow:
        """Give it the AI's title, unless the user has chosen another since it was `seen`."""
        with self._store.folder.locked(writing=True):
            now = self.find(seen.id)
            renamed = not now.neutral_title and (seen.neutral_title or now.title != seen.title)
            return now if renamed else self.amend(seen.id, title)

    def stop_waiting(self, reference: str) -> ConversationRow:
        cancelled = {"status": RunStatus.CANCELLED, "updatedAt": epoch_ms()}
        return self._change(
            reference, lambda row: cancelled if row.status is RunStatus.WAITING else {}
        )

    def delete(self, reference: str) -> ConversationRow:
        """With its workspace and the attachments that no other has, as one step."""
        folder = self._store.folder
        with folder.locked(writing=True):
            entries, keyring = self._entries(), self._store.keyring()
            at = self._locate(entries, reference, keyring)
            row, _ = self._open(gone := entries.pop(at), at + 1, keyring)
            if row.id in self._running:
                raise Conflict("This conversation is running.", "Cancel it first.")
            changes: dict[str, bytes | None] = {CONVERSATIONS: _render(entries)}
            if (workspace := workspace_of(row.id)) and (folder.path / workspace).exists():
                changes[workspace] = None
            folder.write({**changes, cache_of(row.id): None, **self._unused(gone, entries)})
        return row

    def content(self, attachment: Attachment) -> bytes | None:
        with self._store.folder.locked(writing=False):
            content = self._media().read(attachment.id)
        if content and attachment.media_type.startswith("text/"):
            return self._mask(content.decode(errors="replace")).encode()
        return content

    def _media(self) -> Media:
        return Media(self._store.folder, self._store.keyring())

    def _unused(self, gone: Any, entries: list[Any]) -> dict[str, Change]:
        """Search the decrypted text, so that an entry which is damaged keeps its attachments."""
        if not (media := self._media()).stored():
            return {}
        own, others = (self._store.keyring().open_all(_render(x)) for x in ([gone], entries))
        had, kept = (set(DIGEST.findall(" ".join(filter(None, x)))) for x in (own, others))
        return media.removing(had if None in others else None, kept)

    def _change(
        self, reference: str, changes: Callable[[ConversationRow], dict[str, Any]]
    ) -> ConversationRow:
        with self._editing() as entries:
            keyring = self._store.keyring()
            at = self._locate(entries, reference, keyring)
            row = row_of(entries[at], at + 1)
            if not isinstance(entries[at], dict):
                _require_readable(row)
            entries[at] |= changes(row)
            return self._open(entries[at], at + 1, keyring)[0]

    def _locate(
        self, entries: list[Any], reference: str, keyring: Keyring, exactly: bool = False
    ) -> int:
        known = [entry if isinstance(entry, dict) else {} for entry in entries]
        ids = [str(each.get("id") or f"damaged-{number}") for number, each in enumerate(known, 1)]
        if reference in ids:
            return ids.index(reference)
        near = []
        if reference and not exactly:
            titles = (self._open(each, at + 1, keyring)[0].title for at, each in enumerate(entries))
            near = [at for at, title in enumerate(titles) if title == reference]
            near = near or [at for at, name in enumerate(ids) if name.startswith(reference)]
        if not near:
            fix = "See them with: runeya conversation list --all"
            raise NotFound(f"There is no conversation '{reference}'.", fix)
        if len(near) > 1:
            fix = "Give more of its id."
            raise BadRequest(f"'{reference}' fits {len(near)} conversations.", fix)
        return near[0]

    def _entries(self) -> list[Any]:
        refuse_unknown_schema(self._store.folder)
        return read_document(self._store.folder, CONVERSATIONS).value

    def _snapshot(self) -> tuple[list[Any], Keyring]:
        with self._store.folder.locked(writing=False):
            return self._entries(), self._store.keyring()

    @contextmanager
    def _editing(self, contents: Sequence[bytes] = ()) -> Iterator[list[Any]]:
        with self._store.folder.locked(writing=True):
            yield (entries := self._entries())
            if len(content := _render(entries)) > (limit := size_limit(CONVERSATIONS)):
                raise RuneyaError(
                    f"{CONVERSATIONS} would pass its limit of {limit // 2**20} MiB.",
                    "Export and remove old conversations: runeya conversation list --all",
                )
            media = self._media().adding(contents) if contents else {}
            self._store.folder.write({**media, CONVERSATIONS: content})

    def _seal(self, items: list[Any]) -> str:
        return encrypt(self._store.keyring().key_for_writing(), json.dumps(items))

    def _open(self, entry: Any, number: int, keyring: Keyring) -> tuple[ConversationRow, list[Any]]:
        row = row_of(entry, number)
        neutral = row.neutral_title and self._mask(row.neutral_title)
        row = replace(row, title=self._mask(row.title), neutral_title=neutral)
        if row.status is RunStatus.RUNNING and row.id not in self._running:
            progress = row.progress and replace(row.progress, working=())
            row = replace(row, status=RunStatus.INTERRUPTED, progress=progress)
        if row.problem:
            return row, []
        if (text := keyring.open(entry["encryptedMessages"])) is None:
            return replace(row, problem=keyring.why_closed()), []
        try:
            items = json.loads(text)
        except (ValueError, RecursionError):
            items = None
        if not isinstance(items, list):
            return replace(row, problem="its messages are not a JSON array"), []
        row = replace(row, message_count=len(items))
        return titled(row, self._messages(row, items), self._mask), items

    def _messages(self, row: ConversationRow, items: list[Any]) -> Iterator[Message]:
        return (masked(message_of(item, row, at), self._mask) for at, item in enumerate(items))


def workspace_of(conversation_id: str) -> str | None:
    """Under the data folder. An id that was edited by hand may name no folder."""
    return f"{WORKSPACES}/{conversation_id}" if _FOLDER_NAME.fullmatch(conversation_id) else None


def _render(entries: list[Any]) -> bytes:
    return json.dumps(entries, indent=2).encode() + b"\n"


def _require_readable(row: ConversationRow) -> None:
    if row.problem:
        raise RuneyaError(
            f"This conversation can't be read: {row.problem}.",
            "See 'runeya check', bring its key back with 'runeya key import', or remove it.",
        )


def _match(pattern: re.Pattern[str], row: ConversationRow, told: Iterator[Message]) -> str | None:
    texts = (f"{m.action.input} {m.text}" if m.action else m.text for m in told)
    for text in (*texts, row.title):
        if found := pattern.search(text):
            start = max(0, found.start() - _AROUND_A_MATCH)
            return " ".join(text[start : found.end() + _AROUND_A_MATCH].split()) or " "
    return None
