"""A remote agent's passphrase, and the key that is derived from it."""

import hashlib
import secrets
import unicodedata

from ..errors import BadRequest

SHORTEST = 16
_LETTERS = "abcdefghjkmnpqrstvwxyz0123456789"  # none that can be misread


def generate_passphrase() -> str:
    """100 bits."""
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(5)) for _ in range(4))


def require_strong(passphrase: str) -> None:
    if len(passphrase) < SHORTEST:
        raise BadRequest(
            f"A passphrase must have at least {SHORTEST} characters.",
            "Choose a longer one, or give none and have one generated.",
            field="passphrase",
        )


def fingerprint_of(certificate: bytes) -> str:
    """Of a certificate in DER."""
    return hashlib.sha256(certificate).hexdigest()


def derive_key(passphrase: str, fingerprint: str | None) -> bytes:
    """It takes about half a second, so keep it off the event loop.

    With the fingerprint as salt, a proof made for a relay's certificate is useless at the agent.
    """
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    text = unicodedata.normalize("NFC", passphrase).encode("utf-8", "surrogatepass")
    salt = f"runeya agent\0{fingerprint or ''}".encode()
    return Scrypt(salt, length=32, n=2**17, r=8, p=1).derive(text)
