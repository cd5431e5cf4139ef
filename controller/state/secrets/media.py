"""media/: the content of attachments, each stored once and encrypted.

A message refers to a content by its SHA-256. The file is named by an HMAC of that under the key
that encrypts it, so a name confirms no guess. The caller holds the lock.
"""

import hashlib
import hmac
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from ....core.files import write_atomically
from ..store.folder import StateFolder
from ..store.layout import MEDIA
from ..store.transaction import Change
from .cipher import seal, unseal
from .keyring import Keyring

DIGEST = re.compile(r"\b[0-9a-f]{64}\b")


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Media:
    def __init__(self, folder: StateFolder, keyring: Keyring) -> None:
        self._folder = folder
        self._keyring = keyring

    def read(self, digest: str) -> bytes | None:
        """Try every key, since a restored backup may be from before a rotation."""
        for key in self._keyring.known_keys():
            if content := unseal(key, self._ciphertext(_name(key, digest))):
                return content
        return None

    def adding(self, contents: Iterable[bytes]) -> dict[str, Change]:
        key = self._keyring.key_for_writing()
        new = (each for each in contents if self.read(digest_of(each)) is None)
        return {_name(key, digest_of(each)): seal(key, each).encode() for each in new}

    def removing(self, digests: Collection[str] | None, keep: Collection[str]) -> dict[str, Change]:
        """List the removal of those contents, or of all, except the ones to keep."""
        stored = self.stored()
        doomed = stored if digests is None else stored & self._names(digests)
        return dict.fromkeys(sorted(doomed - self._names(keep)))

    def resealing(self, key: bytes, scratch: Path) -> dict[str, Change]:
        """Stage all that is under another known key, one file at a time."""
        changes: dict[str, Change] = {}
        for name in sorted(self.stored()):
            old = self._keyring.key_of(ciphertext := self._ciphertext(name))
            if old and old != key and (content := unseal(old, ciphertext)):
                new = _name(key, digest_of(content))
                write_atomically(staged := scratch / Path(new).name, seal(key, content).encode())
                changes |= {new: staged, name: None}
        return changes

    def stored(self) -> set[str]:
        paths = (self._folder.path / MEDIA).glob("*")
        return {f"{MEDIA}/{path.name}" for path in paths if DIGEST.fullmatch(path.name)}

    def _names(self, digests: Collection[str]) -> set[str]:
        return {_name(key, digest) for key in self._keyring.known_keys() for digest in digests}

    def _ciphertext(self, name: str) -> str:
        return (self._folder.read(name) or b"").decode(errors="replace")


def _name(key: bytes, digest: str) -> str:
    return f"{MEDIA}/{hmac.new(key, f'media {digest}'.encode(), 'sha256').hexdigest()}"
