"""The checkout's key, wherever it lives, and the other keys that this user knows."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from ....core.errors import InvalidState, RuneyaError
from ....core.given_key import VARIABLE, given_keys, given_spellings, parse_key
from ..checkouts.git import counterparts
from ..store.folder import StateFolder
from ..store.layout import COMMITTED_FILES, CONVERSATIONS, KEY, MEMORY, PRIVATE_FILES
from . import key_copies, keychain
from .cipher import KEY_BYTES, ciphertexts_in, decrypt, key_id, replace_ciphertexts, seal, unseal
from .key_records import KEYCHAIN_POINTER, RETIRED_KEYS, id_pointed_to, pointer_to
from .recipients import Recipient, private_key_files, read_recipients, unlock

GET_THE_KEY = (
    "Have a teammate run 'runeya key share' with your public key, and pull; "
    "or 'runeya key export', then run 'runeya key import'"
)


class Keyring:
    """A view of the keys at one moment. GCM tells a wrong key, so trying each one is safe."""

    def __init__(self, folder: StateFolder, *, also: Iterable[bytes] = ()) -> None:
        self._folder = folder
        self._also = list(also)
        self._given = given_keys()
        self._file = self._read(KEY)
        pointer = self._read(KEYCHAIN_POINTER) if self._file is None else None
        self._id_in_keychain = id_pointed_to(pointer)
        self._keychain_problem: RuneyaError | None = None
        self._opened: dict[str, str | None] = {}
        self._resealed: dict[str, str] = {}

    @property
    def in_keychain(self) -> bool:
        return self._id_in_keychain is not None

    @cached_property
    def stored(self) -> bytes | None:
        """The key in the key file, or else in the system keychain."""
        if self._id_in_keychain:
            return self._by_id(self._id_in_keychain)
        return self._file if self._file and len(self._file) == KEY_BYTES else None

    @cached_property
    def current(self) -> bytes | None:
        """RUNEYA_KEY goes first, unless it is retired or the stored key opens more secrets."""
        if not self._given:
            return self._shared or self.stored
        stale = self._retired_under(filter(None, [self.stored]))
        keys = [key for key in dict.fromkeys((*self._given, self._shared, self.stored)) if key]
        keys = [key for key in keys if key not in stale] or keys
        committed = self.committed() if len(keys) > 1 else []
        return max(keys, key=lambda key: sum(unseal(key, c) is not None for c in committed))

    @cached_property
    def _shared(self) -> bytes | None:
        """The key that was shared with this user, if it is newer than any the checkout has had."""
        own = [self.stored, *self._retired_under([self.stored])] if self.stored else []
        newer = [each for each in self._recipients if not any(map(each.is_signed_by, own))]
        if not newer:
            return None
        unlocked = (key for key in key_copies.copies() if any(r.is_signed_by(key) for r in newer))
        return unlock(newer, private_key_files()) or next(unlocked, None)

    @cached_property
    def _recipients(self) -> list[Recipient]:
        with suppress(InvalidState):  # `check` reports it
            return read_recipients(self._folder)
        return []

    @cached_property
    def retired(self) -> list[bytes]:
        """The keys that this checkout has had before, and those imported only to be read with."""
        found = (decrypt(key, c) for c in self._sealed_retired if (key := self.key_of(c)))
        return [key for text in found if (key := parse_key(text or ""))]

    def is_only_given(self, key: bytes) -> bool:
        """Such a key must never reach the disk."""
        return key in self._given and key != self.stored

    def key_of(self, ciphertext: str) -> bytes | None:
        return next((key for key in self._known() if unseal(key, ciphertext) is not None), None)

    def open(self, ciphertext: str) -> str | None:
        if ciphertext not in self._opened:
            texts = (decrypt(key, ciphertext) for key in self._known())
            self._opened[ciphertext] = next((text for text in texts if text is not None), None)
        return self._opened[ciphertext]

    def open_all(self, content: bytes | None) -> list[str | None]:
        """Each ciphertext in a file's text."""
        return list(map(self.open, ciphertexts_in(content or b"")))

    def committed(self) -> list[str]:
        return self._ciphertexts(COMMITTED_FILES)

    def reseal(self, content: bytes, under: bytes | None = None) -> bytes:
        """A state file with the ciphertexts of other known keys put under the current one.

        Every other byte stays as it is. The caller holds the lock.
        """

        def moved(ciphertext: str) -> str:
            target = under or self.current
            if not target or unseal(target, ciphertext) is not None:
                return ciphertext
            if (place := f"{key_id(target)} {ciphertext}") not in self._resealed:
                old = self.key_of(ciphertext)
                plain = old and unseal(old, ciphertext)
                self._resealed[place] = ciphertext if plain is None else seal(target, plain)
            return self._resealed[place]

        return replace_ciphertexts(content, moved)

    def brought_back(self, name: str, content: bytes) -> bytes:
        """An earlier version of a file, resealed. An unchanged secret keeps today's ciphertext."""
        if not (key := self.current):
            return content
        earlier, spare = set(ciphertexts_in(content)), dict[bytes | None, list[str]]()
        for each in ciphertexts_in(self._read(name) or b""):
            if each not in earlier:
                spare.setdefault(unseal(key, each), []).append(each)

        def todays(ciphertext: str) -> str:
            old = self.key_of(ciphertext)
            same = spare.get(unseal(old, ciphertext)) if old and old != key else None
            return same.pop(0) if same else ciphertext

        return self.reseal(replace_ciphertexts(content, todays))

    def known_keys(self) -> list[bytes]:
        """Every key within reach, so that a backup can be kept free of them."""
        # Other projects' keys in the keychain are not worth a prompt to unlock it.
        return [*self._at_hand, *(self._of_keychain if self.in_keychain else ())]

    def why_closed(self) -> str:
        if given_spellings() and not self._given:
            return f"{VARIABLE} is not a key of {KEY_BYTES} bytes in hex or base64"
        if self._recipients and not any(
            each.is_signed_by(self.current or b"") for each in self._recipients
        ):
            return (
                "the team's key is not shared with you, or your private key needs its passphrase "
                "(then run 'runeya key unlock')"
            )
        if self.current:
            home = "the system keychain holds" if self.in_keychain else f"{KEY} is"
            home = f"{VARIABLE} is" if self.is_only_given(self.current) else home
            return f"{home} the wrong key, or the ciphertext is damaged"
        if self._keychain_problem:
            return f"the key is out of reach ({self._keychain_problem.message.rstrip('.')})"
        if self._file is not None:
            return f"{KEY} is not a readable key of {KEY_BYTES} raw bytes"
        return f"the key file {KEY} is missing"

    def provide(self) -> None:
        """Bring back a missing key, or make the first one. The caller holds the lock."""
        if self._file and self.stored:
            for key in filter(None, (self.stored, self._shared)):
                key_copies.keep_copy(key)
        elif not self._is_spoken_for():
            with suppress(RuneyaError):
                self.key_for_writing()

    def key_of_the_team(self) -> bytes | None:
        """The one that opens every committed secret, if there is such a key."""
        return self._opening(self.committed())

    def key_for_writing(
        self, *, replacing: Collection[str] = (), disposable: Collection[str] = ()
    ) -> bytes:
        """A key that opens the committed secrets. The caller holds the lock.

        It need not open those that the caller is `replacing`, provided that it opens another.
        A `disposable` ciphertext can be made again, so it does not prevent a new key.
        """
        if committed := self.committed():
            key = self._opening([c for c in committed if c not in replacing] or committed)
        elif self.current:
            key = self.current
        else:
            private = self._ciphertexts((*PRIVATE_FILES, CONVERSATIONS, MEMORY))
            precious = [c for c in private if c not in disposable]
            key = self._opening((precious or private)[:1]) if private else None
            if not (key or precious or self._is_spoken_for()):
                # Worktrees merge into one another, so their secrets must be under one key.
                key = next(iter(self._of_worktrees), None) or os.urandom(KEY_BYTES)
        if key is None:
            raise self._cannot_write(committed)
        if not (self.in_keychain or self.is_only_given(key)):
            key_copies.keep_copy(key)
        if not self._is_spoken_for():
            self._adopt(key)
        return key

    def personal_key(self) -> bytes:
        """Return a key for the private secrets of someone who lacks the team's.

        A new one is kept only among the user's copies, so it never passes for the checkout's.
        """
        used = map(self.key_of, self._ciphertexts(PRIVATE_FILES))
        if key := self.current or next(filter(None, used), None):
            return key
        key_copies.keep_copy(key := os.urandom(KEY_BYTES))
        if key not in key_copies.copies():
            raise RuneyaError(
                "A key for your own secrets can't be kept in your state folder.",
                "Set XDG_STATE_HOME to a folder of yours.",
            )
        return key

    def _cannot_write(self, committed: list[str]) -> RuneyaError:
        if committed and all(map(self.key_of, committed)):
            return RuneyaError(
                "No secret can be stored while the stored ones are under several keys.",
                "Put them under one with: runeya key mend",
            )
        return RuneyaError(
            f"No secret can be stored: {self.why_closed()}, so the stored ones don't open.",
            f"{GET_THE_KEY}. To work without it, run 'runeya env set KEY --personal' for each "
            "secret. If the key is lost, remove the secrets that 'runeya check' names and set "
            "them again.",
        )

    def _is_spoken_for(self) -> bool:
        """Whether the checkout has a place for its key already, be that one usable or not."""
        return self._file is not None or self.in_keychain or bool(given_spellings())

    def _adopt(self, key: bytes) -> None:
        if key_id(key) in key_copies.ids_in_keychain():
            self._folder.write({KEYCHAIN_POINTER: pointer_to(key)})
            self._id_in_keychain = key_id(key)
        else:
            self._folder.write({KEY: key})
            self._file = key
        self.stored = self.current = key

    def _opening(self, ciphertexts: list[str]) -> bytes | None:
        def opens_all(key: bytes) -> bool:
            return all(unseal(key, c) is not None for c in ciphertexts)

        return next(filter(opens_all, self._known()), None)

    def _known(self) -> Iterator[bytes]:
        """The likeliest first, so that the disk and the keychain are asked only when needed."""
        yield from filter(None, (self.current, *self._also))
        yield from self._at_hand
        yield from self._of_keychain

    @cached_property
    def _at_hand(self) -> list[bytes]:
        keys = (*self._given, self.stored, self._shared, *self._of_worktrees, *key_copies.copies())
        found = [key for key in dict.fromkeys(keys) if key]
        return [*self._retired_under([*found, *self._also]), *found]

    @cached_property
    def _of_keychain(self) -> list[bytes]:
        found = [key for each in key_copies.ids_in_keychain() if (key := self._by_id(each))]
        return [*found, *self._retired_under(found)]

    @cached_property
    def _of_worktrees(self) -> list[bytes]:
        keys: list[bytes | None] = []
        for other in counterparts(self._folder.path / KEY):
            keys.append(key_copies.read_key(other))
            with suppress(OSError):
                if wanted := id_pointed_to((other.parent / KEYCHAIN_POINTER).read_bytes()):
                    keys.append(self._by_id(wanted))
        return [key for key in keys if key]

    def _by_id(self, wanted: str) -> bytes | None:
        for key in (*self._given, *key_copies.copies()):
            if key_id(key) == wanted:
                return key
        try:
            return keychain.fetch(wanted)
        except RuneyaError as problem:
            self._keychain_problem = self._keychain_problem or problem
            return None

    def _retired_under(self, keys: Iterable[bytes]) -> list[bytes]:
        texts = (decrypt(key, c) for key in keys for c in self._sealed_retired)
        return [key for text in texts if text and (key := parse_key(text))]

    @cached_property
    def _sealed_retired(self) -> list[str]:
        return ciphertexts_in(self._read(RETIRED_KEYS) or b"")

    def _ciphertexts(self, names: Iterable[str]) -> list[str]:
        return [c for name in names for c in ciphertexts_in(self._folder.read(name) or b"")]

    def _read(self, name: str) -> bytes | None:
        """What is there but can't be read is empty, so that it is not taken for missing."""
        try:
            return (self._folder.read(name) or b"") if self._folder.current(name) else None
        except InvalidState:
            return b""
