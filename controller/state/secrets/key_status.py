"""Where the key is, and whether every committed secret is under it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from ....core.errors import InvalidState
from ....core.given_key import KEY_BYTES, VARIABLE, given_keys, given_spellings
from ....core.protocol.wire import Wire
from ..config.problems import Problem
from ..store.document import refuse_unknown_schema
from ..store.state_store import StateStore
from .cipher import key_id
from .keyring import GET_THE_KEY
from .recipients import read_recipients
from .sealed_files import Sealed, named, sealed_values


class Source(StrEnum):
    FILE = "file"
    KEYCHAIN = "keychain"
    ENVIRONMENT = "environment"


@dataclass(frozen=True, slots=True)
class KeyStatus(Wire):
    id: str | None
    source: Source | None
    problem: str | None  # why there is no key
    retired: tuple[str, ...]
    secrets: int  # the committed ones
    under_other_keys: int  # that this user has
    closed: int


def key_standing(store: StateStore) -> KeyStatus:
    with store.folder.locked(writing=False):
        refuse_unknown_schema(store.folder)
        keyring = store.keyring()
        key, openers = keyring.current, [keyring.key_of(each) for each in keyring.committed()]
        source = Source.KEYCHAIN if keyring.in_keychain else Source.FILE
        return KeyStatus(
            key_id(key) if key else None,
            (Source.ENVIRONMENT if keyring.is_only_given(key) else source) if key else None,
            None if key else keyring.why_closed(),
            tuple(map(key_id, keyring.retired)),
            len(openers),
            sum(opener not in (None, key) for opener in openers),
            openers.count(None),
        )


def key_findings(store: StateStore) -> Iterator[Problem | str]:
    """Errors and warnings. Secrets under two keys are an error even for the one who has both."""
    if given_spellings() and not given_keys():
        yield f"{VARIABLE} is not a key of {KEY_BYTES} bytes in hex or base64, and is not used."
    with store.folder.locked(writing=False):
        keyring, groups = store.keyring(), dict[bytes | None, list[Sealed]]()
        for each in sealed_values(store.folder, committed_only=True):
            groups.setdefault(keyring.key_of(each.ciphertext), []).append(each)
        yield from _recipient_findings(store, keyring.current)
    closed, own = groups.pop(None, []), keyring.current
    if closed and groups:
        yield (
            f"Some secrets open and these do not, as after a merge of two keys' secrets: "
            f"{named(store, closed)}. {GET_THE_KEY}, which puts them all under one."
        )
    if len(groups) > 1:
        main = own if own in groups else max(groups, key=lambda key: len(groups[key]))
        others = [each for key, group in groups.items() if key != main for each in group]
        yield Problem(
            f"The secrets are under {len(groups)} keys, as after a merge, so teammates can't open "
            f"them all. These are under another key than the rest: {named(store, others)}.",
            "You have those keys, so run: runeya key mend",
            blocking=False,
        )
    elif own and groups and own not in groups:
        yield (
            f"The secrets are under another key than this checkout's, {key_id(own)}, as on a "
            "branch from before a rotation. To put them under it, run: runeya key mend"
        )


def _recipient_findings(store: StateStore, key: bytes | None) -> Iterator[Problem | str]:
    try:
        team = read_recipients(store.folder)
    except InvalidState as error:
        yield Problem(error.message, error.fix or "", blocking=False)
        return
    behind = [each for each in team if not each.is_signed_by(key or b"")]
    if behind and behind != team:
        names = ", ".join(dict.fromkeys(each.name for each in behind))
        yield f"The current key is not shared with {names}. If it should be, run: runeya key share"
