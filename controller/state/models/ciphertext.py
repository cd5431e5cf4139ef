"""How an encrypted value is spelled: `iv:authTag:ciphertext`, in hex."""

import re

CIPHERTEXT = re.compile(
    r"(?<![0-9a-fA-F])(?:[0-9a-fA-F]{32}|[0-9a-fA-F]{24}):[0-9a-fA-F]{32}:(?:[0-9a-fA-F]{2})*+"
)


def is_ciphertext(value: object) -> bool:
    return isinstance(value, str) and CIPHERTEXT.fullmatch(value) is not None
