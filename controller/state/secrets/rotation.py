"""Re-encrypting everything: under a new key, or under the one that the checkout has."""

import os
from collections.abc import Collection

from ....core.errors import RuneyaError
from ....core.given_key import VARIABLE
from ....core.wording import counted
from ..store.records import Edited
from ..store.state_store import StateStore
from .cipher import KEY_BYTES, key_id
from .keyring import GET_THE_KEY, Keyring
from .recipients import Recipient, read_recipients
from .rekeying import rekey
from .sealed_files import changing_keys, named, sealed_values
from .sharing import what_follows


def rotate_key(store: StateStore, without: Collection[Recipient] = ()) -> Edited:
    with changing_keys(store):
        keyring = store.keyring()
        old = _key_that_leaves_nothing_behind(store, keyring)
        if keyring.is_only_given(old):
            raise RuneyaError(
                f"The key comes from {VARIABLE}, so a new one would have nowhere to go. "
                "Nothing was changed.",
                "Rotate in a checkout that stores the key, and then update the variable.",
            )
        key = os.urandom(KEY_BYTES)
        done = rekey(store, keyring, key, f"Rotated the key to {key_id(key)}.", without=without)
        served = {each.name for each in read_recipients(store.folder) if each.is_signed_by(key)}
    steps = [f"Commit and push {' and '.join(done.committed_files)}."] * bool(done.committed_files)
    if served:
        steps.append(f"These get the new key when they pull: {', '.join(sorted(served))}.")
    steps += [
        f"Give each {'other ' * bool(served)}teammate the new key: runeya key export FILE",
        "They pull, and then run: runeya key import FILE",
        f"Where CI has {VARIABLE}, set it from: runeya key export --bare",
        "The old key still opens what git's history holds. If it leaked, change the secrets too.",
    ]
    lines = [
        f"Rotated the key from {key_id(old)} to {key_id(key)}, and re-encrypted "
        f"{counted(done.count, 'value')}. The old key is kept for history and backups.",
        *(f"  {number}. {step}" for number, step in enumerate(steps, 1)),
    ]
    return Edited("\n".join(lines), done.warnings)


def fix_keys(store: StateStore) -> Edited:
    with changing_keys(store):
        keyring = store.keyring()
        key = _key_that_leaves_nothing_behind(store, keyring)
        done = rekey(store, keyring, key, f"Put every secret under the key {key_id(key)}.")
    told = what_follows(done, key) or [f"There was nothing to put under the key {key_id(key)}."]
    return Edited(" ".join(told), done.warnings)


def _key_that_leaves_nothing_behind(store: StateStore, keyring: Keyring) -> bytes:
    committed = sealed_values(store.folder, committed_only=True)
    if closed := [each for each in committed if not keyring.key_of(each.ciphertext)]:
        raise RuneyaError(
            f"Nothing was changed, as {named(store, closed)} can't be decrypted: "
            f"{keyring.why_closed()}.",
            f"{GET_THE_KEY}. If the key is lost, remove those secrets.",
        )
    keyring.provide()
    if keyring.current:
        return keyring.current
    # The key file is gone, and the secrets are under several of the keys that the user has kept.
    if committed and (key := keyring.key_of(committed[0].ciphertext)):
        return key
    raise RuneyaError(f"Nothing was changed, as {keyring.why_closed()}.", f"{GET_THE_KEY}.")
