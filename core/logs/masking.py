"""Hiding secrets in text, also where they are escaped or arrive in pieces."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING
from urllib.parse import quote, quote_plus

from ..secret_keys import credentials_in
from .ansi import Uncoloured, strip_escapes, whole_escapes
from .chunk import SOFT_NEWLINE
from .patterns import Literals

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_PLAIN = re.compile("[A-Za-z0-9]+")
_LONGEST = 1024
_LONGEST_ESCAPE = 20  # of one character: four bytes, each as %25XX
_MOST_BACKSLASHES = 8  # each has two readings, and the search tries every combination
_LARGE = 2**15
_ESCAPE = 0x1B
MASK = "********"
SHORTEST_SECRET = 4
# A line of a multi-line secret is masked alone from this length; "}" or "true" would be noise.
_SHORTEST_FRAGMENT = 8
_MASK = MASK.encode()
_MOST_COLOUR_BYTES = 64  # for each byte of a secret; a gradient in 24-bit colour takes about 25
_MOST_COMPARED = 16
_MOST_REMEMBERED = 10_000
_SHORTEST_BASE64 = 6
_NEVER_ESCAPED = re.compile(rb"[A-Za-z0-9._-]+")


class EscapedSecret:
    def __init__(self, secret: str) -> None:
        self._secret = secret
        self.reach = len(secret) * _LONGEST_ESCAPE  # no spelling is longer
        # No encoder touches these, so text that lacks one needs no closer look.
        self.clues = [run.encode() for run in sorted(set(_PLAIN.findall(secret)), key=len)][::-1]

    @staticmethod
    def suits(secret: str) -> bool:
        small = len(secret) <= _LONGEST and secret.count("\\") <= _MOST_BACKSLASHES
        return small and secret.isprintable() and not _PLAIN.fullmatch(secret)

    def spellings_in(self, data: bytes) -> set[bytes]:
        """Search only around the longest clue, since the pattern is slow."""
        clue, reach = next(iter(self.clues), b""), self.reach
        found, at = set[bytes](), data.find(clue)
        if any(data.find(other, max(0, at - reach)) < 0 for other in self.clues[1:]):
            return found
        while at >= 0:
            found.update(self._pattern.findall(data, max(0, at - reach), at + 4 * reach))
            at = data.find(clue, at + 3 * reach)
        return found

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


class Masker:
    def __init__(self, secrets: Iterable[str], compiler: "Executor | None" = None) -> None:
        """With a `compiler`, masking never waits for a busy log's search to be compiled."""
        # A secret's spellings mostly share a stretch that needs no escaping. One search for
        # that rules them all out.
        by_clue: dict[bytes, set[bytes]] = {}
        self._escaped: list[EscapedSecret] = []
        for secret in {each for whole in secrets for each in (whole, *credentials_in(whole))}:
            if len(trimmed := secret.strip()) >= SHORTEST_SECRET and EscapedSecret.suits(trimmed):
                self._escaped.append(EscapedSecret(trimmed))
            if len(secret) >= SHORTEST_SECRET:
                clue = max(_NEVER_ESCAPED.findall(_encode(secret)), key=len, default=b"")
                for pattern in map(_encode, _spellings(secret)):
                    shared = len(clue) >= SHORTEST_SECRET and clue in pattern
                    by_clue.setdefault(clue if shared else pattern, set()).add(pattern)
                for pattern in _base64_spellings(_encode(secret)):
                    by_clue.setdefault(pattern[0], set()).update(pattern)
        self._spellings = set[bytes]().union(*by_clue.values())
        for clue in (clue for secret in self._escaped for clue in secret.clues[:1]):
            by_clue.setdefault(clue, set()).add(clue)
        self._literals = Literals(by_clue, compiler)
        self._patterns = _longest_first(self._spellings)
        self._reach = max([0, *map(len, self._patterns), *(each.reach for each in self._escaped)])
        self._multiline = [pattern for pattern in self._patterns if b"\n" in pattern]
        self._overlaps: dict[tuple[bytes, ...], bool] = {}

    def prepare(self, length: int) -> "Future[None] | None":
        """Give what is worth waiting for before this much is masked. The result is the same."""
        return self._literals.prepare(length)

    def mask(self, data: bytes) -> bytes:
        return self._mask(data, keep_lines=False)

    def mask_lines(self, data: bytes) -> bytes:
        """Like `mask`, but a secret that spans lines leaves their number as it was."""
        return self._mask(data, keep_lines=True)

    def mask_text(self, text: str) -> str:
        return self.mask(_encode(text)).decode("utf-8", "replace")

    def safe_cut(self, data: bytes, cut: int) -> int:
        """`cut`, or else where a secret that it splits begins, or what may yet become one.

        Another secret may overlap that place, so ask again until the answer stands.
        """
        patterns = self._multiline if data[cut - 1 : cut] == b"\n" else self._patterns
        if not (cut and patterns):
            return cut
        return min(_start_across(data, cut, patterns), _start_across_colours(data, cut, patterns))

    def _mask(self, data: bytes, keep_lines: bool) -> bytes:
        if not self._patterns:
            return data
        if _ESCAPE in data or len(data) < _LARGE:
            return self._mask_stretch(data, keep_lines)
        view, parts, position = memoryview(data), list[bytes | memoryview](), 0
        for start, end in self._literals.stretches_of(data, self._reach):
            parts += (view[position:start], self._mask_stretch(data[start:end], keep_lines))
            position = end
        return b"".join((*parts, view[position:])) if parts else data

    def _mask_stretch(self, data: bytes, keep_lines: bool) -> bytes:
        present = self._present(data)
        split = []
        if _ESCAPE in data:
            # Colour codes may split a secret, which comes together for a reader who drops them.
            split = self._present(strip_escapes(data))
        if split or (present and self._may_overlap(present)):
            return _cover(data, _spans(data, present, split), keep_lines)
        for pattern in present:
            data = data.replace(pattern, _mask_for(pattern, keep_lines))
        return data

    def _present(self, data: bytes) -> list[bytes]:
        if not (clues := self._literals.found_in(data)):
            return []
        found = clues & self._spellings
        if self._escaped and any(sign in data for sign in b"%\\+"):
            for secret in self._escaped:
                if clues.issuperset(secret.clues[:1]):
                    found |= secret.spellings_in(data)
        return _longest_first(found)

    def _may_overlap(self, patterns: list[bytes]) -> bool:
        """Replacing one of two secrets that overlap would leave a part of the other to be read."""
        if len(patterns) > _MOST_COMPARED:
            return True
        if len(self._overlaps) > _MOST_REMEMBERED:
            self._overlaps.clear()
        for pair in product(patterns, repeat=2):
            if pair not in self._overlaps:
                self._overlaps[pair] = _runs_into(*pair)
            if self._overlaps[pair]:
                return True
        return False


def _longest_first(patterns: set[bytes]) -> list[bytes]:
    """So that a secret that contains another is hidden whole."""
    return sorted(patterns, key=lambda pattern: (-len(pattern), pattern))


def _runs_into(first: bytes, second: bytes) -> bool:
    return _start_across(first[1:], len(first) - 1, [second]) < len(first) - 1


def _spans(data: bytes, whole: list[bytes], split: list[bytes]) -> Iterator[tuple[int, int]]:
    for pattern in whole:
        yield from _occurrences(data, pattern)
    if split:
        bare = Uncoloured(data)
        for pattern in split:
            for start, end in _occurrences(bare.text, pattern):
                yield bare.origin(start), bare.origin(end - 1) + 1


def _occurrences(data: bytes, pattern: bytes) -> Iterator[tuple[int, int]]:
    """Those that overlap come as one, found in long steps: "0000" may meet a million zeros."""
    size, start = len(pattern), data.find(pattern)
    while start >= 0:
        last = start
        while (later := data.rfind(pattern, last + 1, last + 2 * size - 1)) >= 0:
            last = later
        yield start, last + size
        start = data.find(pattern, last + size)


def _cover(data: bytes, spans: Iterable[tuple[int, int]], keep_lines: bool) -> bytes:
    merged: list[list[int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    parts, position = [], 0
    for start, end in merged:
        parts += (data[position:start], _mask_for(data[start:end], keep_lines))
        position = end
    return b"".join((*parts, data[position:]))


def _mask_for(secret: bytes, keep_lines: bool) -> bytes:
    return b"\n".join([_MASK] * (secret.count(b"\n") + 1)) if keep_lines else _MASK


def _start_across(data: bytes, cut: int, patterns: list[bytes]) -> int:
    """Where the first whole or unfinished pattern that crosses `cut` begins; `cut` if none does."""
    first, view = cut, memoryview(data)
    for pattern in patterns:
        start = data.find(pattern[0], max(0, cut - len(pattern) + 1), first)
        while start >= 0 and not pattern.startswith(view[start : start + len(pattern)]):
            start = data.find(pattern[0], start + 1, first)
        first = first if start < 0 else start
    return first


def _start_across_colours(data: bytes, cut: int, patterns: list[bytes]) -> int:
    reach = len(patterns[0]) * _MOST_COLOUR_BYTES
    low, high = max(0, cut - reach), whole_escapes(data, min(len(data), cut + reach))
    if high < cut or data.find(b"\x1b", low, cut + reach) < 0:
        return cut
    bare, bare_cut = Uncoloured(data[low:high]), len(strip_escapes(data[low:cut]))
    start = _start_across(bare.text, bare_cut, patterns)
    return low + bare.origin(start) if start < bare_cut else cut


def _encode(text: str) -> bytes:
    """As a service gets it in its environment, where a value need not be UTF-8."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "replace")


def _spellings(secret: str) -> Iterator[str]:
    """The forms in which programs print a value."""
    trimmed = secret.strip()
    for value in {secret.strip("\r\n"), trimmed}:
        if len(value) >= SHORTEST_SECRET:
            yield value
            yield value.replace("\n", "\r\n")  # as a terminal passes it on
            for newline in ("\n", "\r\n", SOFT_NEWLINE):
                yield value.replace("\r\n", "\n").replace("\n", newline)
    if "\n" in trimmed:
        lines = (line.strip() for line in trimmed.splitlines())
        yield from (line for line in lines if len(line) >= _SHORTEST_FRAGMENT)
    for value in {secret, trimmed if len(trimmed) >= SHORTEST_SECRET else secret}:
        yield from _url_spellings(_encode(value))
        yield from _json_spellings(value)
        yield repr(value)[1:-1]
        yield from _quoted_spellings(value)


def _quoted_spellings(value: str) -> Iterator[str]:
    """Spell a value as shells, SQL, CSV and HTML quote it."""
    for quote_mark in ("'\\''", "'\"'\"'", "''", "\\'"):
        yield value.replace("'", quote_mark)
    if "'" in value:  # zsh and bash leave out the empty quotes at either end
        yield value.strip("'").replace("'", "'\\''").ljust(SHORTEST_SECRET, "'")
    yield value.replace('"', '""')
    yield re.sub(r'["$`\\]', r"\\\g<0>", value)
    escaped = repr(_encode(value) + b'"')[2:-2]  # bash's $'...' has these, but in octal
    yield re.sub(r"\\(?:x(..)|.)", lambda m: f"\\{int(m[1], 16):03o}" if m[1] else m[0], escaped)
    for single, double in product(
        ("'", "&#x27;", "&#39;", "&#039;", "&apos;"), ('"', "&quot;", "&#34;")
    ):
        yield html.escape(value, quote=False).replace("'", single).replace('"', double)


def _base64_spellings(secret: bytes) -> Iterator[tuple[bytes, ...]]:
    """Encode a secret at each alignment: first what it alone decides, then that with an ending."""
    for offset, alphabet in product(range(3), (b"+/", b"-_")):
        encoded = base64.b64encode(bytes(offset) + secret, alphabet)
        start, end = (offset * 8 + 5) // 6, (offset + len(secret)) * 8 // 6
        if end - start >= _SHORTEST_BASE64:
            certain = encoded[start:end]
            yield certain, encoded[start:], encoded[start:].rstrip(b"=")
            yield (quote(certain, safe="").encode(),)
    lines = base64.encodebytes(secret).split()  # as the base64 command wraps it
    yield from ((line[:-4], line) for line in lines[: 64 * (len(lines) > 1)] if len(line) >= 16)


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
        yield json.dumps(escaped, ensure_ascii=False)[1:-1]  # JSON inside a JSON string
        yield escaped.replace("/", "\\/")  # PHP
        yield escaped.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")  # Go
