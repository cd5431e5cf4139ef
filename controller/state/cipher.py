"""AES-256-GCM with no associated data, spelled `iv:authTag:ciphertext` in hex."""

import os

from ...core.models.ciphertext import is_ciphertext

KEY_BYTES = 32
_IV_BYTES = 12
_TAG_BYTES = 16


def encrypt(key: bytes, text: str) -> str:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    iv = os.urandom(_IV_BYTES)
    sealed = AESGCM(key).encrypt(iv, text.encode(), None)
    return f"{iv.hex()}:{sealed[-_TAG_BYTES:].hex()}:{sealed[:-_TAG_BYTES].hex()}"


def decrypt(key: bytes, ciphertext: str) -> str | None:
    """The text, or None if this is another key or the ciphertext is damaged."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    if not is_ciphertext(ciphertext):
        return None
    iv, tag, body = map(bytes.fromhex, ciphertext.split(":"))
    try:
        return AESGCM(key).decrypt(iv, body + tag, None).decode("utf-8", "replace")
    except InvalidTag:
        return None
