"""memory.private.json: a version, and all the facts as one ciphertext. Callers hold the lock."""

import json
from collections.abc import Sequence

from ....core.errors import BadRequest, InvalidState, RuneyaError
from ....core.models.ciphertext import is_ciphertext
from ....core.models.memory import Fact
from ....core.wire import encode
from ...state.cipher import encrypt
from ...state.document import refuse_unknown_schema
from ...state.json_reader import parse_json
from ...state.layout import KEY, MEMORY
from ...state.store import StateStore
from ...state.text_files import decode_text

VERSION = 1
_START_AFRESH = "to start afresh, run: runeya memory clear"


class Unreadable(InvalidState):
    """Damaged, or under a lost key: the file may be cleared, as one of a later release may not."""


def load_facts(store: StateStore) -> list[Fact]:
    """Never cached, since other processes write the file and a key rotation rewrites it."""
    refuse_unknown_schema(store.folder)
    damaged = Unreadable(f"{MEMORY} is damaged.", f"Restore it from a backup or, {_START_AFRESH}")
    content = store.folder.read(MEMORY) or b""
    try:
        stored = parse_json(decode_text(content, MEMORY), MEMORY).value
    except InvalidState:
        raise damaged from None
    if stored is None:
        return []
    if not (isinstance(stored, dict) and isinstance(version := stored.get("version"), int)):
        raise damaged
    if version > VERSION:
        raise InvalidState(
            f"{MEMORY} has version {version}, and this runeya knows versions up to {VERSION}.",
            "Upgrade runeya.",
        )
    if not is_ciphertext(stored.get("encryptedFacts")):
        raise damaged
    keyring = store.keyring()
    if (text := keyring.open(stored["encryptedFacts"])) is None:
        raise Unreadable(
            f"The memory can't be opened: {keyring.why_closed()}.",
            f"Bring back the {KEY} that it was written under or, {_START_AFRESH}",
        )
    try:
        return [Fact.from_json(each) for each in json.loads(text)]
    except (BadRequest, ValueError, TypeError):
        raise damaged from None


def save_facts(store: StateStore, facts: Sequence[Fact]) -> None:
    refuse_unknown_schema(store.folder)
    if not facts:
        return store.folder.write({MEMORY: None})
    try:
        key = store.keyring().key_for_writing()
    except RuneyaError as error:
        raise RuneyaError(f"Facts are kept encrypted. {error.message}", error.fix) from None
    sealed = encrypt(key, json.dumps(encode(list(facts))))
    stored = json.dumps({"version": VERSION, "encryptedFacts": sealed}, indent=2)
    return store.folder.write({MEMORY: f"{stored}\n".encode()})
