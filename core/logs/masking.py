"""Hiding secrets in text, also where they are escaped or arrive in pieces."""

import json
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from .ansi import strip_escapes
from .excerpt import SOFT_NEWLINE

MASK = "********"
SHORTEST_SECRET = 4
# A line of a multi-line secret is masked alone from this length; "}" or "true" would be noise.
_SHORTEST_FRAGMENT = 8
_MASK = MASK.encode()


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling.encode("utf-8", "replace")
            for secret in secrets
            if len(secret) >= SHORTEST_SECRET
            for spelling in _spellings(secret)
        }
        # Longest first, so that a secret that contains another is hidden whole.
        self._patterns = sorted(spellings, key=lambda pattern: (-len(pattern), pattern))
        self._multiline = [pattern for pattern in self._patterns if b"\n" in pattern]

    def mask(self, data: bytes) -> bytes:
        if not self._patterns:
            return data
        data = self._replace(data)
        if b"\x1b" in data and self._reveals(strip_escapes(data)):
            # Colour codes split a secret, which would come together for a reader who drops them.
            data = b"\n".join(
                self._replace(bare) if self._reveals(bare := strip_escapes(line)) else line
                for line in data.split(b"\n")
            )
        return data

    def mask_lines(self, data: bytes) -> bytes:
        """Like `mask`, but a secret that spans lines leaves their number as it was."""
        for pattern in self._multiline:
            data = data.replace(pattern, b"\n".join([_MASK] * (pattern.count(b"\n") + 1)))
            data = data.replace(pattern.replace(b"\n", SOFT_NEWLINE.encode()), _MASK)
        return self.mask(data)

    def mask_text(self, text: str) -> str:
        return self.mask(text.encode("utf-8", "replace")).decode("utf-8", "replace")

    def safe_cut(self, data: bytes, cut: int) -> int:
        """The last place at or before `cut` that splits no secret, nor what may yet become one."""
        while cut:
            patterns = self._multiline if data[cut - 1] == ord("\n") else self._patterns
            start = min((_start_across(data, cut, pattern) for pattern in patterns), default=cut)
            if start == cut:
                break
            cut = start
        return cut

    def _replace(self, data: bytes) -> bytes:
        for pattern in self._patterns:
            data = data.replace(pattern, _MASK)
        return data

    def _reveals(self, data: bytes) -> bool:
        return any(pattern in data for pattern in self._patterns)


def _start_across(data: bytes, cut: int, pattern: bytes) -> int:
    """Where a whole or unfinished `pattern` that crosses `cut` begins; `cut` if none does."""
    start = data.find(pattern[:1], max(0, cut - len(pattern) + 1), cut)
    while start >= 0:
        if pattern.startswith(data[start : start + len(pattern)]):
            return start
        start = data.find(pattern[:1], start + 1, cut)
    return cut


def _spellings(secret: str) -> Iterator[str]:
    """The forms in which programs print a value."""
    trimmed = secret.strip()
    for value in {secret.strip("\r\n"), trimmed}:
        if len(value) >= SHORTEST_SECRET:
            yield value
            yield value.replace("\r\n", "\n").replace("\n", "\r\n")  # as a terminal passes it on
    if "\n" in trimmed:
        lines = (line.strip() for line in trimmed.splitlines())
        yield from (line for line in lines if len(line) >= _SHORTEST_FRAGMENT)
    for value in {secret, trimmed if len(trimmed) >= SHORTEST_SECRET else secret}:
        yield from _url_spellings(value.encode("utf-8", "replace"))
        yield from _json_spellings(value)
        yield repr(value)[1:-1]


def _url_spellings(value: bytes) -> Iterator[str]:
    # The sets of characters left alone by Python, encodeURIComponent and encodeURI.
    for escaped in (
        quote(value),
        quote(value, safe=""),
        quote(value, safe="!*'()"),
        quote(value, safe="!*'();/?:@&=+$,#"),
        quote_plus(value),
        quote_plus(value, safe="*").replace("~", "%7E"),  # URLSearchParams
    ):
        yield escaped
        head, *rest = escaped.split("%")
        yield "%".join([head, *(piece[:2].lower() + piece[2:] for piece in rest)])


def _json_spellings(value: str) -> Iterator[str]:
    for ascii_only in (True, False):
        escaped = json.dumps(value, ensure_ascii=ascii_only)[1:-1]
        yield escaped
        yield escaped.replace("/", "\\/")  # PHP
        yield escaped.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")  # Go
