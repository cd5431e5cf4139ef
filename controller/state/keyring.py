"""The checkout's key, and its copies in other worktrees and in the user's own folder."""

import hashlib
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ...core.errors import InvalidState, RuneyaError
from ...core.files import write_atomically
from ...core.paths import private_folder, user_state_folder
from .cipher import KEY_BYTES, ciphertexts_in, decrypt, replace_ciphertexts, seal, unseal
from .folder import StateFolder
from .layout import COMMITTED_FILES, CONVERSATIONS, KEY, PRIVATE_FILES
from .worktrees import counterparts


class Keyring:
    """A view of the keys at one moment. GCM tells a wrong key, so trying each one is safe."""

    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder
        self._path = folder.path / KEY
        self._own = _key_file_of(folder)
        self._resealed: dict[str, str] = {}
        self._opened: dict[str, str | None] = {}

    def open(self, ciphertext: str) -> str | None:
        if ciphertext not in self._opened:
            text = decrypt(self._own, ciphertext) if self._own else None
            if text is None:
                texts = (decrypt(key, ciphertext) for key in self._kept)
                text = next((text for text in texts if text is not None), None)
            self._opened[ciphertext] = text
        return self._opened[ciphertext]

    def reseal(self, content: bytes) -> bytes:
        """A state file with the ciphertexts of other known keys put under the current one.

        Every other byte stays as it is. The caller holds the lock.
        """
        return replace_ciphertexts(content, self._under_own_key)

    def _under_own_key(self, ciphertext: str) -> str:
        if self._own and ciphertext not in self._resealed and unseal(self._own, ciphertext) is None:
            for key in self._kept:
                if (plain := unseal(key, ciphertext)) is not None:
                    self._resealed[ciphertext] = seal(self._own, plain)
                    break
        return self._resealed.get(ciphertext, ciphertext)

    def known_keys(self) -> list[bytes]:
        """Every key within reach, so that a backup can be kept free of them."""
        return [*filter(None, [self._own]), *self._kept]

    def why_closed(self) -> str:
        if self._own:
            return f"{KEY} is the wrong key, or the ciphertext is damaged"
        if os.path.lexists(self._path):
            return f"{KEY} is not a readable key of {KEY_BYTES} raw bytes"
        return f"the key file {KEY} is missing"

    def provide(self) -> None:
        """Bring back a missing key, or make the first one. The caller holds the lock."""
        if self._own:
            self._keep(self._own)
        elif not os.path.lexists(self._path):
            with suppress(RuneyaError):
                self.key_for_writing()

    def key_for_writing(
        self, *, replacing: Collection[str] = (), disposable: Collection[str] = ()
    ) -> bytes:
        """A key that opens the committed secrets. The caller holds the lock.

        It need not open those that the caller is `replacing`, provided that it opens another.
        A `disposable` ciphertext can be made again, so it does not prevent a new key.
        """
        committed = self._ciphertexts(COMMITTED_FILES)
        if committed:
            key = self._opening([c for c in committed if c not in replacing] or committed)
        elif self._own:
            key = self._own
        else:
            private = self._ciphertexts((*PRIVATE_FILES, CONVERSATIONS))
            precious = [c for c in private if c not in disposable]
            key = self._opening((precious or private)[:1]) if private else None
            if not (key or precious or os.path.lexists(self._path)):
                # Worktrees merge into one another, so their secrets must be under one key.
                key = next(iter(self._of_worktrees), None) or os.urandom(KEY_BYTES)
        if key is None:
            raise RuneyaError(
                f"No secret can be stored: {self.why_closed()}, so the stored ones don't open.",
                f"Copy {KEY} from someone who has it into {self._folder.path}. To work without "
                "it, run 'runeya env set KEY --personal' for each secret. If the key is lost, "
                "remove the secrets that 'runeya check' names and set them again.",
            )
        self._keep(key)
        if not os.path.lexists(self._path):
            self._folder.keep_private_files_out_of_git()
            write_atomically(self._path, key)
            self._own = key
        return key

    def _opening(self, ciphertexts: list[str]) -> bytes | None:
        def opens_all(key: bytes | None) -> bool:
            return key is not None and all(decrypt(key, c) is not None for c in ciphertexts)

        return self._own if opens_all(self._own) else next(filter(opens_all, self._kept), None)

    def _ciphertexts(self, names: Iterable[str]) -> list[str]:
        return [c for name in names for c in ciphertexts_in(self._folder.read(name) or b"")]

    @cached_property
    def _of_worktrees(self) -> list[bytes]:
        return [key for path in counterparts(self._path) if (key := _read_key(path))]

    @cached_property
    def _kept(self) -> list[bytes]:
        try:
            paths = sorted((user_state_folder() / "keys").glob("*.key"))
        except (OSError, RuntimeError):
            paths = []
        return [*self._of_worktrees, *(key for path in paths if (key := _read_key(path)))]

    def _keep(self, key: bytes) -> None:
        # The copy is a safety net; a home folder that is missing or read-only must stop nothing.
        with suppress(OSError, RuntimeError):
            folder = private_folder(private_folder(user_state_folder()) / "keys")
            path = folder / f"{hashlib.sha256(key).hexdigest()[:16]}.key"
            if _read_key(path) != key:
                write_atomically(path, key)


def _key_file_of(folder: StateFolder) -> bytes | None:
    try:
        key = folder.read(KEY)
    except InvalidState:
        return None
    return key if key and len(key) == KEY_BYTES else None


def _read_key(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.stat().st_size == KEY_BYTES else None
    except OSError:
        return None
