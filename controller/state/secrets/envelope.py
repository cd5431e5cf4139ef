"""A key under a password: PBKDF2-HMAC-SHA512, then AES-256-GCM, as JSON with fields in base64."""

import hashlib
import json
import os
import re
import unicodedata
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from ....core.errors import BadRequest, RuneyaError
from ....core.files import decode
from ....core.given_key import KEY_BYTES, parse_key

ITERATIONS = 600_000
_FEWEST_ITERATIONS, _MOST_ITERATIONS = 1_000, 10_000_000
_IV_BYTES, _TAG_BYTES, _SALT_BYTES = 16, 16, 32
_CIPHER = "aes-256-gcm"
_AGAIN = "Have it exported again, and pass on all of it, from { to }."
# Mail and chat wrap lines anywhere, quote them, and curl their quotation marks.
_NOISE = re.compile(r"^[ \t>]+|```\w*$|```|[\s\u200b\ufeff\x1a]", re.MULTILINE)
_CURLY = re.compile("[\u201c\u201d\u201e]")


@dataclass(frozen=True, slots=True)
class Envelope:
    encrypted_data: bytes
    iv: bytes
    tag: bytes
    salt: bytes
    iterations: int

    @classmethod
    def around(cls, key: bytes, password: str) -> Self:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        iv, salt = os.urandom(_IV_BYTES), os.urandom(_SALT_BYTES)
        sealed = AESGCM(_derived(password, salt, ITERATIONS)).encrypt(iv, key, None)
        return cls(sealed[:-_TAG_BYTES], iv, sealed[-_TAG_BYTES:], salt, ITERATIONS)

    @classmethod
    def parse(cls, content: bytes) -> Self:
        fields = _fields_of(content)
        if fields.get("version") not in (1, "1"):
            if isinstance(version := fields.get("version"), int) and version > 1:
                raise BadRequest(f"The envelope has version {version}, not 1.", "Upgrade runeya.")
            raise _damaged("its version is not 1")
        derivation = fields.get("key_derivation")
        derivation = derivation if isinstance(derivation, dict) else {}
        for name, found, wanted in (
            ("cipher", fields.get("cipher"), _CIPHER),
            ("key_derivation.algorithm", derivation.get("algorithm"), "pbkdf2"),
            ("key_derivation.hash", derivation.get("hash"), "sha512"),
        ):
            if str(found).lower() != wanted:
                raise _damaged(f"its {name} is not {wanted}")
        return cls(
            _binary(fields, "encrypted_data", range(KEY_BYTES, 2 * KEY_BYTES + 3)),
            _binary(fields, "iv", (12, _IV_BYTES)),
            _binary(fields, "tag", (_TAG_BYTES,)),
            _binary(fields, "salt", (16, _SALT_BYTES)),
            _iterations(derivation.get("iterations")),
        )

    def open(self, password: str) -> bytes:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        # The same accent is typed as one character on one system, and as two on another.
        spellings = (password, *(unicodedata.normalize(f, password) for f in ("NFC", "NFD")))
        for spelling in dict.fromkeys(spellings):
            with suppress(InvalidTag):
                cipher = AESGCM(_derived(spelling, self.salt, self.iterations))
                plain = cipher.decrypt(self.iv, self.encrypted_data + self.tag, None)
                if key := plain if len(plain) == KEY_BYTES else parse_key(plain.decode("latin-1")):
                    return key
                raise _damaged(f"what it holds is not a key of {KEY_BYTES} bytes")
        raise RuneyaError(
            "The password is wrong. Nothing was changed.",
            "Try again. If you are sure of it, the envelope was altered: have it exported again.",
        )

    def render(self) -> str:
        binary = {name: getattr(self, name) for name in ("encrypted_data", "iv", "tag", "salt")}
        derivation = {"algorithm": "pbkdf2", "iterations": self.iterations, "hash": "sha512"}
        fields = {name: b64encode(value).decode() for name, value in binary.items()}
        return json.dumps(
            {"version": 1, "cipher": _CIPHER, **fields, "key_derivation": derivation}, indent=2
        )


def _derived(password: str, salt: bytes, iterations: int) -> bytes:
    typed = password.encode("utf-8", "surrogateescape")
    return hashlib.pbkdf2_hmac("sha512", typed, salt, iterations, KEY_BYTES)


def _fields_of(content: bytes) -> dict[str, Any]:
    text = _tidied(content)
    if not text:
        raise BadRequest("The envelope is empty.", "Give the file that 'runeya key export' wrote.")
    if len(content) == KEY_BYTES or parse_key(text):
        raise BadRequest(
            "This looks like a bare key, not an envelope.",
            "Have it exported with a password: runeya key export",
        )
    if "{" not in text:
        text = _tidied(_from_base64(text) or b"")
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    raise _damaged("it is not JSON, nor JSON in base64, or a part is missing")


def _tidied(content: bytes) -> str:
    text = decode(content, "replace").replace("\r", "\n")
    return _CURLY.sub('"', _NOISE.sub("", text))


def _from_base64(text: str) -> bytes | None:
    bare = text.rstrip("=")
    try:
        return b64decode(bare + "=" * (-len(bare) % 4), altchars="-_", validate=True)
    except ValueError:
        return None


def _binary(fields: dict[str, Any], name: str, sizes: range | tuple[int, ...]) -> bytes:
    if not isinstance(text := fields.get(name), str):
        raise _damaged(f"its {name} is missing")
    if (value := _from_base64("".join(text.split()))) is None:
        raise _damaged(f"its {name} is not base64")
    if len(value) not in sizes:
        raise _damaged(f"its {name} has the wrong length, {len(value)} bytes")
    return value


def _iterations(given: object) -> int:
    digits = re.fullmatch(r"([0-9]{1,9})(?:\.0)?", str(given))
    if not digits or not _FEWEST_ITERATIONS <= int(digits[1]) <= _MOST_ITERATIONS:
        raise _damaged(
            f"its iterations are not a number from {_FEWEST_ITERATIONS:,} to {_MOST_ITERATIONS:,}"
        )
    return int(digits[1])


def _damaged(how: str) -> BadRequest:
    return BadRequest(f"The envelope is damaged: {how}. Nothing was changed.", _AGAIN)
