"""Handing the key to a teammate, and taking one in."""

from ....core.errors import RuneyaError
from ....core.wording import counted
from ..store.document import refuse_unknown_schema
from ..store.records import Edited
from ..store.state_store import StateStore
from .cipher import key_id, unseal
from .keyring import GET_THE_KEY, Keyring
from .rekeying import Rekeyed, rekey
from .sealed_files import Sealed, changing_keys, named, sealed_values


def key_to_share(store: StateStore) -> tuple[bytes, list[str]]:
    """The key that opens the committed secrets, or else the checkout's own; and any warnings."""
    with store.folder.locked(writing=True):
        refuse_unknown_schema(store.folder)
        keyring = store.keyring()
        keyring.provide()
        committed = sealed_values(store.folder, committed_only=True)
        key = (keyring.key_of_the_team() if committed else None) or keyring.current
        if not key:
            raise RuneyaError(
                f"There is no key to export: {keyring.why_closed()}.", f"{GET_THE_KEY}."
            )
        closed = [each for each in committed if unseal(key, each.ciphertext) is None]
        return key, [f"This key does not open {named(store, closed)}."] if closed else []


def import_key(store: StateStore, key: bytes, *, as_retired: bool = False) -> Edited:
    """It becomes the checkout's key, unless that would take the team back to an older one."""
    with changing_keys(store):
        before, keyring = store.keyring(), Keyring(store.folder, also=[key])
        values = sealed_values(store.folder)
        committed = [each for each in values if each.is_committed]
        opened = [each for each in values if unseal(key, each.ciphertext) is not None]
        if committed and not opened and not as_retired:
            raise _opens_nothing(key)
        own = keyring.current
        stays = as_retired or bool(committed and _is_older(key, before, committed))
        if stays and not own:
            raise RuneyaError(
                f"This checkout has no key to keep beside that one: {keyring.why_closed()}.",
                "Import the team's current key first.",
            )
        target = own if own and stays else key
        message = f"Imported the key {key_id(key)}."
        done = rekey(store, keyring, target, message, retire=[key])
    if target != key:
        lead = f"Imported the key {key_id(key)} as a retired one. The key stays {key_id(target)}."
    elif key == before.stored and not done.count:
        lead = f"The key {key_id(key)} is this checkout's already."
    else:
        lead = f"Imported the key {key_id(key)}."
        lead += " No secret is committed yet to check it against." * (not committed)
    return Edited(" ".join([lead, *what_follows(done, target)]), done.warnings)


def what_follows(done: Rekeyed, key: bytes) -> list[str]:
    told = [f"Re-encrypted {counted(done.count, 'value')}."] if done.count else []
    if done.committed_files:
        told.append(
            f"Commit {' and '.join(done.committed_files)}. Teammates need the key {key_id(key)} "
            "for them: runeya key export"
        )
    return told


def _is_older(key: bytes, keyring: Keyring, committed: list[Sealed]) -> bool:
    def opens_some(key: bytes | None) -> bool:
        return bool(key) and any(unseal(key, each.ciphertext) is not None for each in committed)

    return not opens_some(key) or (key in keyring.retired and opens_some(keyring.current))


def _opens_nothing(key: bytes) -> RuneyaError:
    return RuneyaError(
        f"The key {key_id(key)} opens none of the stored secrets. Nothing was changed.",
        "If the key was rotated, pull the re-encrypted files first. Otherwise it may be another "
        "project's. To keep it for old backups, add --retired.",
    )
