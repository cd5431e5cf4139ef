"""Putting all that a checkout stores under one key, in one step."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from ....core.errors import RuneyaError
from ....core.given_key import VARIABLE, given_keys
from ..history.recording import recorded
from ..store.folder import StateFolder
from ..store.layout import CACHE, KEY, TEAMMATES
from ..store.state_store import StateStore
from ..store.transaction import Change
from . import key_copies, keychain
from .cipher import ciphertexts_in, key_id, unseal
from .key_records import KEYCHAIN_POINTER, RETIRED_KEYS, list_of_retired, pointer_to
from .keyring import Keyring
from .media import Media
from .recipients import Recipient, read_recipients, render_recipients
from .sealed_files import Sealed, named, sealed_files, sealed_values


@dataclass(frozen=True, slots=True)
class Rekeyed:
    committed_files: list[str]  # that changed
    warnings: list[str]
    count: int  # of the values that were re-encrypted


def rekey(
    store: StateStore,
    keyring: Keyring,
    key: bytes,
    message: str,
    retire: Iterable[bytes] = (),
    without: Collection[Recipient] = (),
) -> Rekeyed:
    """Make `key` the checkout's own, and its teammates'. The caller holds the lock."""
    folder = store.folder
    foreign = [each for each in sealed_values(folder) if unseal(key, each.ciphertext) is None]
    openers = {each: keyring.key_of(each.ciphertext) for each in foreign}
    moved = [each for each in foreign if openers[each]]
    warnings = list(_warnings(store, key, [each for each in foreign if not openers[each]]))

    files, changes = sealed_files(folder), dict[str, Change]()
    changes |= {name: keyring.reseal(files[name], key) for name in sorted({v.file for v in moved})}
    changes |= dict.fromkeys(_stale_notes(folder, key))
    team = read_recipients(folder)
    next_team = [
        Recipient.of(key, each.name, each.public_key)
        if keyring.current not in (None, key) and each.is_signed_by(keyring.current or b"")
        else each
        for each in team
        if each not in without
    ]
    if next_team != team:
        changes[TEAMMATES] = render_recipients(next_team)
    former = (*keyring.retired, keyring.stored, keyring.current, *openers.values(), *retire)
    retired = [k for k in dict.fromkeys(former) if k and k != key and not keyring.is_only_given(k)]
    changes |= _retirement(folder, keyring, key, retired)

    # Before anything depends on the key, it is safe from a crash and from `git clean`.
    in_keychain = keyring.in_keychain or _was_in_keychain(keyring, (key, *retired))
    _keep(keyring, key, retired, in_keychain)
    if key != keyring.stored and not (key == keyring.current and keyring.is_only_given(key)):
        changes |= {KEYCHAIN_POINTER: pointer_to(key)} if in_keychain else {KEY: key}
    with ExitStack() as stack:
        if (media := Media(folder, keyring)).stored():
            changes |= media.resealing(key, stack.enter_context(folder.staging()))
        if changes:
            with recorded(folder, message):
                folder.write(changes)
    committed = {v.file for v in moved if v.is_committed} | ({TEAMMATES} & set(changes))
    return Rekeyed(sorted(committed), warnings, len(moved))


def _was_in_keychain(keyring: Keyring, keys: Iterable[bytes]) -> bool:
    """After `git clean` or in a new clone, only the user's own folder remembers that choice."""
    marked = [] if keyring.stored else key_copies.ids_in_keychain()
    with suppress(RuneyaError):
        return any(keychain.fetch(key_id(key)) for key in keys if key_id(key) in marked)
    return False


def _keep(keyring: Keyring, key: bytes, retired: list[bytes], in_keychain: bool) -> None:
    for each in (key, *retired):
        if keyring.is_only_given(each):
            continue
        if not in_keychain:
            key_copies.keep_copy(each)
        elif each not in (keyring.stored, *keyring.retired) or each == key:
            keychain.deposit(each)
            key_copies.replace_copy_with_mark(each)


def _retirement(
    folder: StateFolder, keyring: Keyring, key: bytes, retired: list[bytes]
) -> dict[str, Change]:
    entries = ciphertexts_in(folder.read(RETIRED_KEYS) or b"")
    closed = [entry for entry in entries if not keyring.key_of(entry)]
    settled = all(entry in closed or unseal(key, entry) is not None for entry in entries)
    if settled and retired == keyring.retired:
        return {}
    return {RETIRED_KEYS: list_of_retired(key, retired, closed)}


def _stale_notes(folder: StateFolder, key: bytes) -> Iterator[str]:
    """The cache, and the proof keys of agents. They are tied to the old key, and are made again."""
    if (folder.path / CACHE).exists():
        yield CACHE
    for path in sorted(folder.path.glob("run/agents/*.key")):
        name = str(path.relative_to(folder.path))
        if any(unseal(key, found) is None for found in ciphertexts_in(folder.read(name) or b"")):
            yield name


def _warnings(store: StateStore, key: bytes, closed: list[Sealed]) -> Iterator[str]:
    if closed:
        yield (
            f"No key that you have opens {named(store, closed)}, which stays as it is. "
            "Importing its key fixes that."
        )
    if any(given != key for given in given_keys()):
        yield f"{VARIABLE} holds another key. Unset it, or set it from: runeya key export --bare"
