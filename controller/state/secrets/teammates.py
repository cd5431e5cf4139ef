"""Sharing the key with teammates through the repository, and taking it back."""

import getpass
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ....core.errors import BadRequest, NotFound, RuneyaError
from ..store.layout import TEAMMATES
from ..store.records import Edited
from ..store.state_store import StateStore
from ..store.text_files import decode_text, read_bytes
from .keyring import GET_THE_KEY
from .recipients import (
    LARGEST_KEY_FILE,
    Recipient,
    private_key_files,
    read_recipients,
    render_recipients,
    unlock,
)
from .rotation import rotate_key
from .sealed_files import changing_keys, sealed_values
from .sharing import import_key, key_to_share
from .stored_secrets import stored_secrets

_PUBLIC_KEY = re.compile(r"(?<![\w-])(?:ssh-(?:ed25519|rsa)\s+[A-Za-z0-9+/=]+|age1[a-z0-9]+)")


def read_public_keys(words: Sequence[str]) -> list[str]:
    """Find the public keys in the arguments, in the file that they name, or in stdin."""
    if (text := " ".join(words)) == "-":
        text = decode_text(sys.stdin.buffer.read(LARGEST_KEY_FILE), "The input")
    elif os.path.isfile(text):
        text = decode_text(read_bytes(Path(text), text, LARGEST_KEY_FILE) or b"", text)
    if "PRIVATE KEY" in text or "AGE-SECRET-KEY" in text:
        raise BadRequest(
            "That is a private key, which its owner must keep.",
            "Give its public half: the .pub file, or what `age-keygen -y` prints.",
        )
    if not (found := _PUBLIC_KEY.findall(text)):
        raise BadRequest(
            "There is no ssh-ed25519, ssh-rsa or age public key in that, and no file of such keys.",
            "Write: runeya key share NAME FILE.pub",
        )
    return list(dict.fromkeys(" ".join(each.split()) for each in found))


def share(store: StateStore, name: str, public_keys: Sequence[str]) -> Edited:
    if not (name.strip() and name.isprintable() and len(name) <= 100):
        raise BadRequest("That is no name for a teammate.", "Use up to 100 printable characters.")
    key, warnings = key_to_share(store)
    with changing_keys(store):
        team = {each.public_key: each for each in read_recipients(store.folder)}
        is_first = not team
        for public_key in public_keys:
            known = team.get(public_key)
            if known and known.name != name:
                raise BadRequest(f"That public key is {known.name}'s.", "Use that name.")
            if not (known and known.is_signed_by(key)):
                team[public_key] = Recipient.of(key, name, public_key)
        # Without an entry of their own, a teammate's rotation would lock out whoever shared first.
        own = _own_public_key() if is_first else None
        if own and own not in team:
            team[own] = Recipient.of(key, getpass.getuser(), own)
            name += f", and with you as {team[own].name}"
        elif is_first and not own:
            warnings.append(
                "You have no SSH key in ~/.ssh, so a teammate's rotation would not reach you. "
                "Share the key with yourself too."
            )
        store.folder.write({TEAMMATES: render_recipients(team.values())})
    return Edited(f"Shared the key with {name}. Commit and push {TEAMMATES}.", warnings)


def unshare(store: StateStore, name: str) -> Edited:
    with store.folder.locked(writing=True):
        team = read_recipients(store.folder)
        if not (leaving := [each for each in team if each.name == name]):
            raise NotFound(f"The key is not shared with '{name}'.", "See who: runeya key share")
        committed = {each.ciphertext for each in sealed_values(store.folder, committed_only=True)}
        secrets = [s for s in stored_secrets(store.inspect().stack) if s.value in committed]
        rotated = rotate_key(store, without=leaving)
    lines = [f"Removed {name}. {rotated.message}"]
    if secrets:
        lines.append(f"{name} has seen these secrets, so change each where it was issued:")
        lines += (f"  {secret.key} ({secret.place})" for secret in secrets)
    return Edited("\n".join(lines), rotated.warnings)


def take_shared_key(
    store: StateStore, private_key: Path | None, ask_passphrase: Callable[[Path], str]
) -> Edited:
    with store.folder.locked(writing=False):
        team = read_recipients(store.folder)
    key = unlock(team, [private_key] if private_key else private_key_files(), ask_passphrase)
    if key is None:
        raise RuneyaError(
            f"The key is not shared with {private_key or 'any private key of yours'}.",
            f"{GET_THE_KEY}.",
        )
    return import_key(store, key)


def describe(store: StateStore) -> str:
    with store.folder.locked(writing=False):
        team = read_recipients(store.folder)
    lines = (
        f"{each.name}  {each.public_key[:11]}…{each.public_key[-12:]}  key {each.key_id}"
        for each in team
    )
    printable = ("".join(filter(str.isprintable, line)) for line in lines)
    return "\n".join(printable) or "The key is shared with nobody: runeya key share NAME FILE.pub"


def _own_public_key() -> str | None:
    for path in private_key_files():
        with suppress(RuneyaError):
            if os.path.isfile(public := f"{path}.pub"):
                return read_public_keys([public])[0]
    return None
