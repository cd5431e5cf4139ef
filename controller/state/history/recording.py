"""Turning changes of the committed files into commits. Trouble with history stops no edit."""

import logging
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from ....core.errors import InvalidState, RuneyaError
from ..store.document import refuse_unknown_schema
from ..store.folder import StateFolder
from ..store.layout import COMMITTED_FILES
from .chain import Chain
from .commit import Commit, Op, Operation, State, digest_of
from .screening import screen

Files = Mapping[str, bytes | None]

_log = logging.getLogger(__name__)


class Recorder:
    """Makes commits in `chain.unwritten`. The caller holds the lock, and writes them."""

    def __init__(self, folder: StateFolder) -> None:
        self.chain = Chain(folder)
        self.files: dict[str, bytes | None] = {}
        self.unrecorded: dict[str, str] = {}  # for each file that history lags behind, why
        for name in COMMITTED_FILES:
            try:
                self.files[name] = folder.read(name)
            except InvalidState as error:
                self.unrecorded[name] = error.message

    @property
    def state(self) -> State:
        return self.chain.latest.state_after if self.chain.latest else {}

    def outside_edits(self) -> Files:
        return {n: text for n, text in self.files.items() if _digest(text) != self.state.get(n)}

    def catch_up(self, *, keeping: Collection[str] = ()) -> None:
        """A file that looks half-typed waits, unless it is about to be overwritten: `keeping`."""
        latest, edits = self.chain.latest, dict(self.outside_edits())
        for name, text in list(edits.items()):
            fault = screen(name, text).fault
            if fault and latest and name not in keeping:
                self.unrecorded[name] = fault
                del edits[name]
        if not latest:
            self.commit("Began the history.", edits)
        elif edits:
            saved = max(map(self.chain.folder.modified, edits)) * 1000
            at = int(saved) if latest.timestamp < saved < time.time() * 1000 else None
            self.commit(f"Edited {', '.join(edits)} outside Runeya.", edits, at=at)

    def commit(
        self, message: str, files: Files, *marks: Operation, at: int | None = None
    ) -> Commit | None:
        before, latest = self.state, self.chain.latest
        after = {name: before.get(name) for name in COMMITTED_FILES}
        for name in self.files.keys() - self.outside_edits().keys():
            self._keep(name, self.files[name])  # which fixes a damaged copy
        for name, text in files.items():
            if self._keep(name, text):
                after[name] = _digest(text)
        self.files.update(files)
        operations = [
            Operation(Op.REMOVE if not digest else Op.REPLACE if before.get(n) else Op.ADD, n)
            for n, digest in after.items()
            if digest != before.get(n)
        ]
        if latest and not (operations or marks):
            return None
        parent, at = latest and latest.hash, at or int(time.time() * 1000)
        commit = Commit("", parent, message, (*operations, *marks), after, at).hashed()
        self.chain.append(commit)
        return commit

    def hide(self, secrets: Collection[str]) -> None:
        """Encrypt what history holds of values that were plain and are secret from now on."""
        from ....core.logs.masking import Masker

        chain, texts = self.chain, self.chain.texts
        maskers = {secret: Masker([secret]) for secret in secrets}
        exposed: set[str] = set()

        def exposes(body: bytes) -> bool:
            body = body.replace(b"\0", b"")  # UTF-16
            found = {secret for secret, masker in maskers.items() if masker.mask(body) != body}
            exposed.update(found)
            return bool(found)

        if texts.seal_where(exposes):
            new = exposed - set(map(texts.keyring.open, chain.head.hidden))
            chain.move(replace(chain.head, hidden=(*chain.head.hidden, *map(texts.encrypt, new))))

    def _keep(self, name: str, text: bytes | None) -> bool:
        texts = self.chain.texts
        if text is not None and not texts.holds(digest_of(text)):
            screened = screen(name, text)
            if not (screened.fault or screened.shadowed):
                texts.put(text, like=self.state.get(name))
            else:
                try:
                    texts.put_sealed(text)
                except RuneyaError:
                    self.unrecorded[name] = (
                        f"{name} may hold a secret in the plain, and there is no key to hide it."
                    )
                    return False
        self.unrecorded.pop(name, None)
        return True


def write_with_commit(
    folder: StateFolder, message: str, files: Mapping[str, bytes], *, secrets: Collection[str] = ()
) -> list[str]:
    """Write `files` and their commit as one, under the caller's lock. Returns warnings."""
    committed = {name: text for name, text in files.items() if name in COMMITTED_FILES}
    try:
        folder.finish_interrupted_write()
        recorder = Recorder(folder)
        chain = recorder.chain
        chain.require_writable()
        recorder.catch_up(keeping=committed)
        if secrets:
            with suppress(RuneyaError):  # no key, so no secret was stored either
                recorder.hide(secrets)
        recorder.commit(message or f"Changed {', '.join(committed)}.", committed)
    except RuneyaError as error:
        folder.write(files)
        return [f"This change is not in the history. {error}"]
    folder.write({**files, **chain.unwritten})
    return chain.warnings


def record_outside_edits(
    folder: StateFolder,
    *,
    message: str | None = None,
    keeping: Collection[str] = (),
    marks: Collection[Operation] = (),
) -> list[str]:
    """Make a commit of what history has not seen yet, if anything. Returns warnings."""
    try:
        with folder.locked(writing=False):  # enough as a rule, and it brings back no removed folder
            refuse_unknown_schema(folder)
            look = Recorder(folder)
            if not (look.outside_edits() or look.chain.unwritten or marks):
                return look.chain.warnings
        with folder.locked(writing=True):
            folder.finish_interrupted_write()
            recorder = Recorder(folder)
            recorder.chain.require_writable()
            if message:
                recorder.commit(message, recorder.outside_edits(), *marks)
            else:
                recorder.catch_up(keeping=keeping)
            folder.write(recorder.chain.unwritten)
    except (RuneyaError, OSError) as error:
        return [f"The latest changes are not in the history. {error}"]
    waiting = (f"Not in the history until it is fixed: {w}" for w in recorder.unrecorded.values())
    return [*recorder.chain.warnings, *waiting]


@contextmanager
def recorded(
    folder: StateFolder, message: str, marks: Collection[Operation] = ()
) -> Iterator[None]:
    """Record pending outside edits on entry, and on exit what was changed inside.

    The caller holds the write lock. After a crash in between, the change is found as an outside
    edit, so only its message is lost.
    """
    warnings = record_outside_edits(folder, keeping=COMMITTED_FILES)
    yield
    for warning in (*warnings, *record_outside_edits(folder, message=message, marks=marks)):
        _log.info("%s", warning)


def _digest(text: bytes | None) -> str | None:
    return None if text is None else digest_of(text)
