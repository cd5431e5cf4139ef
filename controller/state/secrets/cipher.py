"""AES-256-GCM with no associated data, spelled `iv:authTag:ciphertext` in hex."""

import base64
import hashlib
import os
from collections.abc import Callable

from ....core.files import codec_for_edits, decode
from ....core.given_key import KEY_BYTES as KEY_BYTES
from ..models.ciphertext import CIPHERTEXT, is_ciphertext

_IV_BYTES = 12
_TAG_BYTES = 16


def key_id(key: bytes) -> str:
    """A name for the key that is safe to show."""
    return hashlib.sha256(key).hexdigest()[:16]


def key_spellings(key: bytes) -> tuple[bytes, ...]:
    in_hex = key.hex().encode()
    in_base64 = (base64.b64encode(key).rstrip(b"="), base64.urlsafe_b64encode(key).rstrip(b"="))
    return key, in_hex, in_hex.upper(), *in_base64


def encrypt(key: bytes, text: str) -> str:
    return seal(key, text.encode())


def decrypt(key: bytes, ciphertext: str) -> str | None:
    """The text, or None if this is another key or the ciphertext is damaged."""
    plain = unseal(key, ciphertext)
    return None if plain is None else plain.decode("utf-8", "replace")


def seal(key: bytes, plain: bytes) -> str:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    iv = os.urandom(_IV_BYTES)
    sealed = AESGCM(key).encrypt(iv, plain, None)
    return f"{iv.hex()}:{sealed[-_TAG_BYTES:].hex()}:{sealed[:-_TAG_BYTES].hex()}"


def unseal(key: bytes, ciphertext: str) -> bytes | None:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    if not is_ciphertext(ciphertext):
        return None
    iv, tag, body = map(bytes.fromhex, ciphertext.split(":"))
    try:
        return AESGCM(key).decrypt(iv, body + tag, None)
    except InvalidTag:
        return None


def ciphertexts_in(content: bytes) -> list[str]:
    """Find ciphertexts in a file's text, so that a file with a syntax error still counts."""
    return CIPHERTEXT.findall(decode(content, "replace"))


def replace_ciphertexts(content: bytes, replacement: Callable[[str], str]) -> bytes:
    """Replace each ciphertext, and keep every other byte, even one that is not valid text."""
    codec, parts, end = codec_for_edits(content), [], 0
    for old in ciphertexts_in(content):
        start = content.index(encoded := old.encode(codec), end)
        parts += content[end:start], replacement(old).encode(codec)
        end = start + len(encoded)
    return b"".join([*parts, content[end:]])
