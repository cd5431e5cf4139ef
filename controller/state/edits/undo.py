"""Putting the committed files back as they were, as a new commit."""

from contextlib import ExitStack
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from textwrap import shorten

from ....core.errors import BadRequest, Conflict, InvalidState, RuneyaError
from ....core.protocol.wire import Wire
from ..config.assembly import inspect
from ..config.problems import Problem, refusal
from ..history.commit import Commit, Op, Operation, digest_of
from ..history.differences import Difference
from ..history.reading import Reader
from ..history.recording import Files, Recorder
from ..history.reverting import revert
from ..store.document import read_document, refuse_unknown_schema
from ..store.folder import StateFolder
from ..store.state_store import StateStore
from ..store.transaction import Change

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
    only: bool = False,
    dry_run: bool = False,
    force: bool = False,
    expected: str | None = None,
) -> Undone:
    """Go back to the commit `to`, or else to before the latest change that is not yet undone.

    With `only`, take back the commit `to` and keep the later ones.
    """
    if only and to is None:
        raise BadRequest("Name the commit to take back.", "List them with: runeya history")
    folder = store.folder
    with folder.locked(writing=True), ExitStack() as stack:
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
        verb = "Would undo" if dry_run else "Undid"
        if to is None:
            target, last = _step_back(recorder, reader)
            undone = [last] if last else []
            message = f"{verb} {_quote(last) if last else 'an edit that was not recorded.'}"
        elif only:
            undone = [chain.named(to)]
            if not (target := chain.parent_of(undone[0])):
                raise BadRequest(f"The history begins at {undone[0].short}.", "Name a later one.")
            message = f"{verb} only {_quote(undone[0])}"
        else:
            target = chain.named(to)
            undone = list(takewhile(target.__ne__, chain.back_from(previous)))
            message = f"{'Would go' if dry_run else 'Went'} back to {_quote(target)}"
        wanted = _files_after(target, reader)
        if only:
            after = _files_after(undone[0], reader)
            wanted = {name: revert(name, wanted[name], after[name], now[name]) for name in now}
        found = [each for each in reader.between(now, wanted) if each.op is not Op.REENCRYPT]
        changes = {name: wanted[name] for name in {each.file for each in found}}
        marks = [Operation(Op.UNDO, target.hash)] if to is None else []
        restored: dict[str, Change] = {}
        if backups := {name: path for each in undone for name, path in each.restored.items()}:
            from ..backups.restore import partial_restore

            restoring = partial_restore(store, backups, dry_run=dry_run)
            result, restored, saved = stack.enter_context(restoring)
            found += [Difference(Op(each.action), each.name) for each in result.changes]
            changes |= {
                name: text.read_bytes() if isinstance(text, Path) else text
                for name, text in restored.items()
                if name in now
            }
            chain.warnings += result.warnings
            marks += saved
        if not found:
            message = f"The files are already as {target.short} left them."
            message = f"Nothing is left of {undone[0].short} to undo." if only else message
            return Undone(message, None, None, target.hash, [], chain.warnings, revision)
        warnings = [*chain.warnings, *_check(store, recorder, changes, force=force)]
        if dry_run:
            return Undone(message, None, None, target.hash, found, warnings, revision)
        commit = recorder.commit(message, changes, *marks)
        folder.write({**changes, **restored, **chain.unwritten})
    made, before = commit and commit.hash, previous and previous.hash
    return Undone(message, made, before, target.hash, found, warnings, revision)


def _files_after(commit: Commit, reader: Reader) -> Files:
    keyring, files = reader.chain.texts.keyring, reader.files_of(commit.state_after)
    return {name: text and keyring.brought_back(name, text) for name, text in files.items()}


def _step_back(recorder: Recorder, reader: Reader) -> tuple[Commit, Commit | None]:
    """Find the commit to go back to, and the one that this undoes, if it was recorded."""
    chain = recorder.chain
    commit = chain.latest
    if commit and recorder.outside_edits():
        return commit, None
    while commit:
        if commit.went_back_to:
            commit = chain.find(commit.went_back_to)
            continue
        if not (parent := chain.parent_of(commit)):
            break
        found = reader.between(reader.files_of(parent.state_after), recorder.files)
        # A rotation is no step.
        if commit.restored or any(each.op is not Op.REENCRYPT for each in found):
            return parent, commit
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
            "Fix the file, or give it up with --force.",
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
    warnings = [f"Still to fix: {problem}" for problem in problems[:5]]
    keyring = recorder.chain.texts.keyring
    for name, text in changes.items():
        if None in keyring.open_all(text):
            warnings.append(f"{name} has secrets that no key here opens. Run: runeya check")
    return warnings


def _problems(folder: StateFolder) -> list[Problem]:
    return inspect(lambda name: read_document(folder, name)).problems
