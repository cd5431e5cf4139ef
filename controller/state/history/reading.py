"""The history as it may be shown."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from ....core.errors import InvalidState
from ....core.logs.masking import Masker
from ....core.protocol.wire import Wire
from ..secrets.cipher import replace_ciphertexts
from ..store.document import refuse_unknown_schema
from ..store.folder import StateFolder
from ..store.layout import COMMITTED_FILES, PRIVATE_FILES
from .chain import Chain
from .commit import Commit, Op, State, Unreadable
from .differences import Comparison, Difference
from .recording import Files, record_outside_edits
from .screening import Screened, screen


@dataclass(frozen=True, slots=True)
class ShownCommit(Wire):
    hash: str
    parent_hash: str | None
    message: str
    operations: list[Difference]
    state_after: dict[str, str | None]
    timestamp: int


class Reader:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self._open = chain.texts.keyring.open
        # One commit's before is the next one's after, and most files are the same in both.
        self._text = lru_cache(16)(chain.texts.read)
        self._screen = lru_cache(16)(screen)
        self._secrets_in = lru_cache(32)(self._find_secrets)
        self._masker = lru_cache(2)(Masker)
        self._secret_now = set(filter(None, map(self._open, chain.head.hidden)))
        for name in (*COMMITTED_FILES, *PRIVATE_FILES):
            with suppress(InvalidState):
                self._secret_now |= self._secrets_in(name, chain.folder.read(name))

    def show(self, commit: Commit) -> ShownCommit:
        parent = self.chain.parent_of(commit)
        found: list[Difference] = []
        try:
            if parent or not commit.parent_hash:
                before = self.files_of(parent.state_after if parent else {})
                found = self.between(before, self.files_of(commit.state_after))
        except Unreadable as error:
            self.chain.warnings.append(f"What {commit.short} changed can't be shown. {error}")
        return ShownCommit(
            commit.hash,
            commit.parent_hash,
            commit.message,
            found,
            commit.state_after,
            commit.timestamp,
        )

    def files_of(self, state: State) -> dict[str, bytes | None]:
        digests = {name: state.get(name) for name in COMMITTED_FILES}
        return {name: self._text(digest) if digest else None for name, digest in digests.items()}

    def between(self, old: Files, new: Files) -> list[Difference]:
        sides = (self._secrets_in(name, text) for side in (old, new) for name, text in side.items())
        masker = self._masker(frozenset(self._secret_now.union(*sides)))
        changed = (name for name in new if old.get(name) != new[name])
        return [each for name in changed for each in self._compare(name, old, new, masker)]

    def _compare(self, name: str, old: Files, new: Files, masker: Masker) -> list[Difference]:
        was, now = self._screen(name, old.get(name)), self._screen(name, new[name])
        if was.value is None or now.value is None:
            return [Difference(Op.REPLACE, name, before=_verdict(was), after=_verdict(now))]
        if found := Comparison(name, self._open, masker).of(was.value, now.value):
            return found
        if old.get(name) is None or new[name] is None:
            return []  # a missing file reads as its defaults
        before, after = (
            replace_ciphertexts(side[name] or b"", lambda _: "") for side in (old, new)
        )
        return [Difference(Op.REENCRYPT if before == after else Op.REFORMAT, name)]

    def _find_secrets(self, name: str, text: bytes | None) -> frozenset[str]:
        opened = filter(None, self.chain.texts.keyring.open_all(text))
        return frozenset((*opened, *self._screen(name, text).plain_secrets))


def open_history(folder: StateFolder) -> Reader:
    """With outside edits recorded first. Its `chain.warnings` are for the user.

    It holds no lock: commits never change, and a pager must not hold up an edit.
    """
    warnings = record_outside_edits(folder)
    with folder.locked(writing=False):
        refuse_unknown_schema(folder)
        reader = Reader(Chain(folder))
    reader.chain.warnings[:0] = [each for each in warnings if each not in reader.chain.warnings]
    return reader


def _verdict(screened: Screened) -> str:
    return "(not valid JSON)" if screened.value is None else "(valid JSON)"
