"""Every version of the committed files, each stored once under its digest.

A stored text is a line of JSON and then a deflated body: the whole text, or what it adds to a
base. The body is encrypted where it may hold a secret in the plain.
"""

import json
import re
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from ....core.errors import InvalidState
from ..secrets.cipher import encrypt
from ..secrets.keyring import Keyring
from ..store.folder import StateFolder
from ..store.transaction import Change
from .commit import FORMAT, TEXTS, Unreadable, digest_of, is_digest

# Up to a line break or a closing brace. No JSON string is cut, so a secret is stored in one piece.
_PIECE = re.compile(rb'(?:"(?:[^"\\\n]++|\\.)*+"|[^\n}"]++)++[\n}"]?|[\n}"]')
_SHORTEST_COPY = 12
NEW = -1

Span = tuple[int, int]  # where in the old text, or NEW for the next new bytes; and how many


def difference(old: bytes, new: bytes) -> tuple[list[Span], bytes]:
    """Greedy, so it takes linear time however repetitive the texts are."""
    pieces = _PIECE.findall(old)
    starts = dict(zip(pieces, accumulate(map(len, pieces), initial=0), strict=False))
    spans: list[Span] = []
    added: list[bytes] = []
    expected = 0
    for piece in _PIECE.findall(new):
        if old.startswith(piece, expected):
            start = expected
        else:
            start = starts.get(piece, NEW) if len(piece) >= _SHORTEST_COPY else NEW
        if start == NEW:
            added.append(piece)
        else:
            expected = start + len(piece)
        if spans and start == (NEW if spans[-1][0] == NEW else sum(spans[-1])):
            spans[-1] = (spans[-1][0], spans[-1][1] + len(piece))
        else:
            spans.append((start, len(piece)))
    return spans, b"".join(added)


def apply(old: bytes, spans: list[Span], added: bytes) -> bytes:
    parts, used, view = [], 0, memoryview(old)
    for start, length in spans:
        if start == NEW:
            parts.append(added[used : (used := used + length)])
        else:
            parts.append(view[start : start + length])
    return b"".join(parts)


LONGEST_CHAIN = 250  # of differences, before a text is stored whole again


@dataclass(frozen=True, slots=True)
class Stored:
    body: bytes
    base: str | None = None
    spans: tuple[Span, ...] = ()
    sealed: bool = False

    def encode(self) -> bytes:
        header = {"version": FORMAT, "base": self.base, "spans": self.spans, "sealed": self.sealed}
        return json.dumps(header, separators=(",", ":")).encode() + b"\n" + self.body


class Texts:
    """What is put here is only noted in `unwritten`, for the caller to write."""

    def __init__(self, folder: StateFolder, unwritten: dict[str, Change]) -> None:
        self._folder = folder
        self._unwritten = unwritten
        self._known: dict[str, Stored] = {}

    @cached_property
    def keyring(self) -> Keyring:
        return Keyring(self._folder)

    def read(self, digest: str) -> bytes:
        text = b""
        try:
            for stored in reversed(list(self.chain(digest).values())):
                body = self._body(stored)
                text = apply(text, list(stored.spans), body) if stored.base else body
        except (zlib.error, ValueError):
            raise _damaged(digest) from None
        if digest_of(text) != digest:
            raise _damaged(digest)
        return text

    def chain(self, digest: str) -> dict[str, Stored]:
        """The text's own record, then those that it builds on."""
        found: dict[str, Stored] = {}
        wanted: str | None = digest
        while wanted:
            if wanted in found:
                raise _damaged(digest)
            found[wanted] = self.stored(wanted)
            wanted = found[wanted].base
        return found

    def stored(self, digest: str) -> Stored:
        if digest not in self._known:
            try:
                content = is_digest(digest) and self._folder.read(f"{TEXTS}/{digest}")
                line, _, body = (content or b"").partition(b"\n")
                header = json.loads(line)
                spans = tuple((int(start), int(length)) for start, length in header["spans"])
                base = header["base"] and str(header["base"])
                self._known[digest] = Stored(body, base, spans, bool(header["sealed"]))
            except (InvalidState, ValueError, LookupError, TypeError, RecursionError):
                raise _damaged(digest) from None
        return self._known[digest]

    def holds(self, digest: str) -> bool:
        try:
            self.read(digest)
        except Unreadable:
            return False
        return True

    def put(self, text: bytes, *, like: str | None = None) -> None:
        with suppress(Unreadable):
            # Nothing new builds on an encrypted text, so that a lost key costs no more than that.
            if like and len(self.chain(like)) <= LONGEST_CHAIN and not self.needs_key(like):
                spans, added = difference(self.read(like), text)
                if len(added) + 32 * len(spans) < len(text) / 2:
                    return self._note(
                        digest_of(text), Stored(zlib.compress(added), like, tuple(spans))
                    )
        return self._note(digest_of(text), Stored(zlib.compress(text)))

    def put_sealed(self, text: bytes) -> None:
        self._note(digest_of(text), self._sealed(Stored(zlib.compress(text))))

    def needs_key(self, digest: str) -> bool:
        return any(stored.sealed for stored in self.chain(digest).values())

    def seal_where(self, exposes: Callable[[bytes], bool]) -> bool:
        """Encrypt each body that `exposes` a secret. Returns whether there was one."""
        found = False
        for digest in {*self.digests(), *self._known}:
            with suppress(Unreadable, zlib.error):
                if not (stored := self.stored(digest)).sealed and exposes(self._body(stored)):
                    self._note(digest, self._sealed(stored))
                    found = True
        return found

    def digests(self) -> Iterator[str]:
        if (path := self._folder.current(TEXTS)) and path.is_dir():
            yield from (each.name for each in path.iterdir() if is_digest(each.name))

    def encrypt(self, text: str) -> str:
        return encrypt(self._key, text)

    @cached_property
    def _key(self) -> bytes:
        return self.keyring.key_for_writing()

    def _sealed(self, stored: Stored) -> Stored:
        body = self.encrypt(b64encode(stored.body).decode()).encode()
        return replace(stored, body=body, sealed=True)

    def _body(self, stored: Stored) -> bytes:
        if not stored.sealed:
            return zlib.decompress(stored.body)
        if (opened := self.keyring.open(stored.body.decode())) is None:
            raise Unreadable(
                f"That version is encrypted, and {self.keyring.why_closed()}.",
                "Bring the key back with: runeya key import",
            )
        return zlib.decompress(b64decode(opened))

    def _note(self, digest: str, stored: Stored) -> None:
        self._known[digest] = stored
        self._unwritten[f"{TEXTS}/{digest}"] = stored.encode()


def _damaged(digest: str) -> Unreadable:
    return Unreadable(
        f"The history's copy of a file is missing or damaged ({TEXTS}/{digest[:32]}).",
        "The state files are not affected. Choose another commit, or restore a backup.",
    )
