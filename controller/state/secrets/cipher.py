"""AES-256-GCM with no associated data, spelled `iv:authTag:ciphertext` in hex."""

import codecs
import hashlib
import json
import os
from collections.abc import Callable

from ....core.given_key import KEY_BYTES as KEY_BYTES
from ..models.ciphertext import CIPHERTEXT, is_ciphertext

_IV_BYTES = 12
_TAG_BYTES = 16


def key_id(key: bytes) -> str:
    """A name for the key that is safe to show."""
    return hashlib.sha256(key).hexdigest()[:16]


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
    """Found in the text, so that a file with a syntax error still counts."""
    return CIPHERTEXT.findall(_reversibly_decoded(content)[0])


def replace_ciphertexts(content: bytes, replacement: Callable[[str], str]) -> bytes:
    """Every other byte stays: the encoding, the comments and the layout."""
    text, codec = _reversibly_decoded(content)
    return CIPHERTEXT.sub(lambda found: replacement(found[0]), text).encode(codec, "surrogatepass")


def _reversibly_decoded(content: bytes) -> tuple[str, str]:
    codec = json.detect_encoding(content)
    if codec in ("utf-16", "utf-32"):  # these would drop the byte order mark, and forget the order
        codec += "-le" if content.startswith(codecs.BOM_UTF16_LE) else "-be"
    if not codec.startswith("utf-8"):
        try:
            return content.decode(codec, "surrogatepass"), codec
        except UnicodeDecodeError:
            pass
    return content.decode("latin-1"), "latin-1"
