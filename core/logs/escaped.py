"""Finding a secret whichever of its special characters an encoder chose to escape, and how."""

import re
from functools import cached_property

_PLAIN = re.compile("[A-Za-z0-9]+")
_LONGEST = 1024
_MOST_BACKSLASHES = 8  # each has two readings, and the search tries every combination


class EscapedSecret:
    def __init__(self, secret: str) -> None:
        self._secret = secret
        # No encoder touches these, so text that lacks one needs no closer look.
        self.clues = [run.encode() for run in sorted(set(_PLAIN.findall(secret)), key=len)][::-1]

    @staticmethod
    def suits(secret: str) -> bool:
        small = len(secret) <= _LONGEST and secret.count("\\") <= _MOST_BACKSLASHES
        return small and secret.isprintable() and not _PLAIN.fullmatch(secret)

    def spellings_in(self, data: bytes) -> set[bytes]:
        return set(self._pattern.findall(data))

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        return re.compile(b"".join(map(_any_form, self._secret)))


def _any_form(character: str) -> bytes:
    raw = character.encode()
    if _PLAIN.match(character):
        return raw
    units = character.encode("utf-16-be").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in raw),  # in a URL, or in a URL inside a URL
        "".join(rf"\\\\?u{unit}" for unit in units),
        "".join(rf"\\x{byte:02x}" for byte in raw),
        *([r"\+"] if character == " " else []),
    ]
    return b"(?:(?i:%s)|\\\\?%s)" % ("|".join(escapes).encode(), re.escape(raw))
