"""What a checkout notes about its keys, beside the key file."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from .cipher import encrypt, key_id

# In run/, so that no backup brings back a pointer to a key that has been retired since.
KEYCHAIN_POINTER = "run/keychain.json"
# Encrypted under the current key, so that whoever has that key and a backup can read its history.
RETIRED_KEYS = "keys.private.json"


def pointer_to(key: bytes) -> bytes:
    return _rendered({"version": 1, "keyId": key_id(key)})


def id_pointed_to(content: bytes | None) -> str | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if re.fullmatch("[0-9a-f]{16}", found := json.loads(content or b"")["keyId"]):
            return found
    return None


def list_of_retired(current: bytes, retired: Iterable[bytes], closed: Iterable[str]) -> bytes:
    """`closed` are entries that no known key opens. They stay, as theirs may yet turn up."""
    entries = [*closed, *(encrypt(current, key.hex()) for key in retired)]
    return _rendered({"version": 1, "retired": entries})


def _rendered(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
