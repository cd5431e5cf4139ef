"""Moving the key between its file and the system keychain."""

from ....core.errors import RuneyaError
from ....core.given_key import VARIABLE
from ..checkouts.git import counterparts
from ..checkouts.registry import read_registry
from ..store.layout import KEY
from ..store.records import Edited
from ..store.state_store import StateStore
from . import key_copies, keychain
from .cipher import key_id
from .key_records import KEYCHAIN_POINTER, pointer_to
from .keyring import GET_THE_KEY, Keyring
from .sealed_files import changing_keys


def move_to_keychain(store: StateStore) -> Edited:
    with changing_keys(store):
        keyring = store.keyring()
        key = _stored_key(keyring)
        for each in (key, *keyring.retired):
            keychain.deposit(each)
        # The copies go first: until the key file has gone too, the move is plainly unfinished.
        for each in (key, *keyring.retired):
            key_copies.replace_copy_with_mark(each)
        path = store.data.path / KEY
        elsewhere = {path.resolve(), *counterparts(path), *(p / KEY for p in read_registry())}
        store.folder.write({KEYCHAIN_POINTER: pointer_to(key), KEY: None})
    warnings = [
        f"{other} holds this key too. Delete it, and that checkout uses the keychain."
        for other in sorted(elsewhere)
        if key_copies.read_key(other) == key
    ]
    return Edited(f"The key {key_id(key)} is in the system keychain, and {KEY} is gone.", warnings)


def move_to_file(store: StateStore) -> Edited:
    with changing_keys(store):
        keyring = store.keyring()
        key = _stored_key(keyring)
        keys, marked = (key, *keyring.retired), key_copies.ids_in_keychain()
        store.folder.write({KEY: key, KEYCHAIN_POINTER: None})
        for each in keys:
            was_in_keychain = keyring.in_keychain or key_id(each) in marked
            if key_copies.replace_mark_with_copy(each) and was_in_keychain:
                keychain.withdraw(each)
    return Edited(f"The key {key_id(key)} is in {store.data.path / KEY}.")


def _stored_key(keyring: Keyring) -> bytes:
    keyring.provide()
    if keyring.stored:
        return keyring.stored
    if keyring.current:
        raise RuneyaError(
            f"The key comes from {VARIABLE}, which is never stored.",
            "Unset it, and run: runeya key import FILE",
        )
    raise RuneyaError(f"There is no key to move: {keyring.why_closed()}.", f"{GET_THE_KEY}.")
