"""Putting the committed files back as they were, as a new commit."""

from dataclasses import dataclass
from textwrap import shorten

from ...core.errors import Conflict, InvalidState, RuneyaError
from ...core.wire import Wire
from ..state.assembly import inspect
from ..state.document import read_document, refuse_unknown_schema
from ..state.folder import StateFolder
from ..state.problems import Problem, refusal
from ..state.store import StateStore
from .commit import Commit, Op, Operation, digest_of
from .differences import Difference
from .reading import Reader
from .recording import Files, Recorder

_LONGEST_QUOTE = 160


@dataclass(frozen=True, slots=True)
class Undone(Wire):
    message: str
    hash: str | None  # of the new commit; None for a dry run, or if there was nothing to change
    previous: str | None  # the commit that has the files as they were before; name it to redo
    restored: str
    operations: list[Difference]
    warnings: list[str]
    revision: str  # of the files before. Given back as `expected`, it keeps a preview true.


def undo(
    store: StateStore,
    to: str | None = None,
    *,
    dry_run: bool = False,
    force: bool = False,
    expected: str | None = None,
) -> Undone:
    """Go back to the commit `to`, or else to before the latest change that is not yet undone."""
    folder = store.folder
    with folder.locked(writing=True):
        refuse_unknown_schema(folder)
        if not dry_run:
            folder.finish_interrupted_write()
        recorder = Recorder(folder)
        chain, now = recorder.chain, dict(recorder.files)
        chain.require_writable()
        revision = digest_of(repr([text and digest_of(text) for text in now.values()]).encode())
        if expected not in (None, revision):
            raise Conflict(
                "The state files have changed since you looked, so nothing was undone.",
                "Look at the new changes, then try again.",
            )
        recorder.catch_up(keeping=now)
        reader, previous = Reader(chain), chain.latest
        if to is None:
            target, undone = _step_back(recorder, reader)
            message = f"{'Would undo' if dry_run else 'Undid'} {undone}"
        else:
            target = chain.named(to)
            message = f"{'Would go' if dry_run else 'Went'} back to {_quote(target)}"
        wanted = {
            name: text and chain.texts.keyring.brought_back(name, text)
            for name, text in reader.files_of(target.state_after).items()
        }
        found = [each for each in reader.between(now, wanted) if each.op is not Op.REENCRYPT]
        if not found:
            message = f"The files are already as {target.short} left them."
            return Undone(message, None, None, target.hash, [], chain.warnings, revision)
        changes = {name: wanted[name] for name in {each.file for each in found}}
        warnings = [*chain.warnings, *_check(store, recorder, changes, force=force)]
        if dry_run:
            return Undone(message, None, None, target.hash, found, warnings, revision)
        marks = [Operation(Op.UNDO, target.hash)] if to is None else []
        commit = recorder.commit(message, changes, *marks)
        folder.write({**changes, **chain.unwritten})
    made, before = commit and commit.hash, previous and previous.hash
    return Undone(message, made, before, target.hash, found, warnings, revision)


def _step_back(recorder: Recorder, reader: Reader) -> tuple[Commit, str]:
    """The commit to go back to, and what that undoes."""
    chain = recorder.chain
    commit = chain.latest
    if commit and recorder.outside_edits():
        return commit, "an edit that was not recorded."
    while commit:
        if commit.went_back_to:
            commit = chain.find(commit.went_back_to)
            continue
        if not (parent := chain.parent_of(commit)):
            break
        found = reader.between(reader.files_of(parent.state_after), recorder.files)
        if any(each.op is not Op.REENCRYPT for each in found):  # a rotation is no step
            return parent, _quote(commit)
        commit = parent
    raise RuneyaError(
        " ".join(["There is no earlier change to undo.", *chain.warnings]),
        "To go to a commit that 'runeya history' lists, run: runeya undo HASH. "
        "For what came before the history, as before a migration, see: runeya backup list",
    )


def _quote(commit: Commit) -> str:
    message = shorten(commit.message, _LONGEST_QUOTE, placeholder="...")  # undos of undos pile up
    return f"{commit.short}: {message}"


class _Proposed(StateFolder):
    """The folder as it would read after `changes`."""

    def __init__(self, store: StateStore, changes: Files) -> None:
        super().__init__(store.data)
        self._changes = changes

    def read(self, name: str) -> bytes | None:
        return self._changes[name] if name in self._changes else super().read(name)


def _check(store: StateStore, recorder: Recorder, changes: Files, *, force: bool) -> list[str]:
    """Refuses a result with a new fault, or the loss of a text. Returns warnings."""
    if (lost := recorder.unrecorded.keys() & changes) and not force:
        raise RuneyaError(
            "Nothing was changed, as the present text can't be kept: "
            + recorder.unrecorded[min(lost)],
            "Mend the file, or give it up with --force.",
        )
    proposed = _Proposed(store, changes)
    refuse_unknown_schema(proposed)
    known = {problem.identity for problem in _problems(store.folder)}
    problems = _problems(proposed)
    if (new := [p for p in problems if p.blocking and p.identity not in known]) and not force:
        raise InvalidState(
            refusal(new, of_a_change=True).message,
            "Choose another commit from 'runeya history', or go ahead with: runeya undo --force",
        )
    warnings = [f"Still to mend: {problem}" for problem in problems[:5]]
    keyring = recorder.chain.texts.keyring
    for name, text in changes.items():
        if None in keyring.open_all(text):
            warnings.append(f"{name} has secrets that no key here opens. Run: runeya check")
    return warnings


def _problems(folder: StateFolder) -> list[Problem]:
    return inspect(lambda name: read_document(folder, name)).problems
