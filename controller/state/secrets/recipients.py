"""teammates.json: the key, encrypted with age to each teammate's SSH or age public key."""

import base64
import hmac
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from ....core.errors import BadRequest, InvalidState, RuneyaError
from ....core.protocol.wire import Wire
from ..store.folder import StateFolder
from ..store.json_reader import parse_json
from ..store.layout import TEAMMATES
from ..store.text_files import decode_text, read_bytes, refuse_merge_conflict
from .cipher import key_id

LARGEST_KEY_FILE = 64 * 1024


@dataclass(frozen=True, slots=True)
class Recipient(Wire):
    name: str
    public_key: str
    key_id: str
    encrypted_key: str
    # Anyone who can commit could add an entry. A rotation serves only those that the key signed.
    signature: str

    @classmethod
    def of(cls, key: bytes, name: str, public_key: str) -> Self:
        age = _age()
        kind = (age.x25519 if public_key.startswith("age1") else age.ssh).Recipient
        try:
            encrypted = age.encrypt(key, [kind.from_str(public_key)])
        except (age.RecipientError, age.EncryptError):
            raise BadRequest(
                f"The public key of {name} is damaged, or of a type that age can't encrypt to.",
                "Ask for an ssh-ed25519, ssh-rsa or age key. `ssh-keygen -t ed25519` makes one.",
            ) from None
        encoded = base64.b64encode(encrypted).decode()
        return cls(name, public_key, key_id(key), encoded, _signature(key, name, public_key))

    def is_signed_by(self, key: bytes) -> bool:
        expected = _signature(key, self.name, self.public_key)
        return hmac.compare_digest(self.signature.encode(errors="replace"), expected.encode())


@dataclass(frozen=True, slots=True)
class _File(Wire):
    version: int = 1
    teammates: tuple[Recipient, ...] = ()


def read_recipients(folder: StateFolder) -> list[Recipient]:
    text = decode_text(folder.read(TEAMMATES) or b"", TEAMMATES)
    refuse_merge_conflict(text, TEAMMATES)
    try:
        file = _File.from_json(parse_json(text, TEAMMATES).value if text.strip() else {})
    except BadRequest:
        raise InvalidState(
            f"{TEAMMATES} is not as 'runeya key share' wrote it.", "Restore it with git."
        ) from None
    if file.version != 1:
        raise InvalidState(f"{TEAMMATES} is from a newer Runeya.", "Upgrade Runeya.")
    return list(file.teammates)


def render_recipients(recipients: Iterable[Recipient]) -> bytes:
    ordered = sorted(recipients, key=lambda each: (each.name.casefold(), each.public_key))
    return json.dumps(_File(teammates=tuple(ordered)).to_json(), indent=2).encode() + b"\n"


def private_key_files() -> Iterator[Path]:
    """List the places where OpenSSH, age and sops users keep their private keys."""
    ssh = Path.home() / ".ssh"
    yield from dict.fromkeys(
        [ssh / "id_ed25519", ssh / "id_rsa", *(p.with_suffix("") for p in ssh.glob("*.pub"))]
    )
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    yield from (config / "age/keys.txt", config / "sops/age/keys.txt")
    yield Path.home() / "Library/Application Support/sops/age/keys.txt"


def unlock(
    recipients: list[Recipient],
    files: Iterable[Path],
    ask_passphrase: Callable[[Path], str] | None = None,
) -> bytes | None:
    """Decrypt the key with the first of these private keys that it was shared with."""
    age = _age()
    for path in files if recipients else ():
        for identity in _identities(path, recipients, ask_passphrase):
            for each in recipients:
                with suppress(age.DecryptError, ValueError):
                    encrypted = base64.b64decode(each.encrypted_key)
                    if each.is_signed_by(key := age.decrypt(encrypted, [identity])):
                        return key
    return None


def _identities(
    path: Path, recipients: list[Recipient], ask_passphrase: Callable[[Path], str] | None
) -> Iterator[Any]:
    from cryptography.hazmat.primitives import serialization as keys

    age = _age()
    try:
        data = read_bytes(path, str(path), LARGEST_KEY_FILE) or b""
    except RuneyaError:
        return
    for word in data.split():
        with suppress(age.IdentityError, ValueError):
            if word.startswith(b"AGE-SECRET-KEY-"):
                yield age.x25519.Identity.from_str(word.decode())
    with suppress(age.IdentityError):
        if b"PRIVATE KEY-----" in data:
            yield age.ssh.Identity.from_buffer(data)
            return
    # A locked OpenSSH key holds its public half in the clear, so only the right one is asked about.
    with suppress(ValueError):
        body = base64.b64decode(b"".join(data.splitlines()[1:-1]))
        public = (each.public_key.split() for each in recipients)
        if not (ask_passphrase and any(base64.b64decode(w[1]) in body for w in public if w[1:])):
            return
        try:
            private = keys.load_ssh_private_key(data, ask_passphrase(path).encode())
        except (ValueError, TypeError):
            raise BadRequest(f"That passphrase does not open {path}.", "Try again.") from None
        plain = private.private_bytes(
            keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, keys.NoEncryption()
        )
        yield age.ssh.Identity.from_buffer(plain)


def _signature(key: bytes, name: str, public_key: str) -> str:
    return hmac.digest(key, json.dumps(["teammate", name, public_key]).encode(), "sha256").hex()


def _age() -> Any:
    """Load pyrage only when a key is shared or unlocked. It has no type annotations."""
    return import_module("pyrage")
