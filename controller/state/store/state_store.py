"""The one way in to a checkout's state files."""

import os
import re
import uuid
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ....core.errors import InvalidState, RuneyaError
from ....core.given_key import given_spellings
from ....core.paths import DataDir
from ..checkouts.git import exclude_private_files, main_checkout
from ..checkouts.ownership import disown_runs, is_registered, original_of, register
from ..checkouts.registry import editing_registry, read_registry
from ..config.problems import refusal
from ..secrets.key_records import KEYCHAIN_POINTER, RETIRED_KEYS
from ..secrets.keyring import Keyring
from .document import Document, read_document, refuse_unknown_schema
from .draft import Draft
from .folder import StateFolder
from .layout import COMMITTED_FILES, LOCAL, SERVICES, STATE_FILES, TEMPORARY, default_content

if TYPE_CHECKING:
    from ..config.assembly import Inspection
    from ..config.stack import Stack

__all__ = ["STATE_FILES", "StateStore"]


class StateStore:
    def __init__(self, data: DataDir) -> None:
        self.data = data
        self.folder = StateFolder(data)

    def seed(self) -> None:
        """Create whatever is missing. What is broken is left for `load` to report."""
        from ..history.recording import record_outside_edits

        with self.folder.locked(writing=True):
            refuse_unknown_schema(self.folder)
            self.folder.finish_interrupted_write()
            self.folder.keep_private_files_out_of_git()
            # An untracked file would make `git worktree remove` refuse.
            in_worktree = main_checkout(self.data.root) != self.data.root
            checked_out = in_worktree and (self.data.path / SERVICES).exists()
            for name in () if checked_out else COMMITTED_FILES:
                if not os.path.lexists(self.data.path / name):
                    self.folder.write({name: Document(name, default_content(name)).render()})
            with suppress(InvalidState):
                self.stack_id()
            self.keyring().provide()
            record_outside_edits(self.folder)

    def inspect(self) -> "Inspection":
        """As much of the stack as can be understood, and every problem with it."""
        from ..config.assembly import inspect

        with self.folder.locked(writing=False):
            refuse_unknown_schema(self.folder)
            return inspect(lambda name: read_document(self.folder, name))

    def load(self) -> "Stack":
        if self.folder.current(LOCAL):  # the repository may be newer than the private files
            exclude_private_files(self.data.path)
        inspection = self.inspect()
        if blocking := [problem for problem in inspection.problems if problem.blocking]:
            raise refusal(blocking)
        inspection.stack.warnings += map(str, inspection.problems)
        return inspection.stack

    @contextmanager
    def edit(self, message: str, *, validate: bool = True) -> Iterator[Draft]:
        """Change the files as one step. Afterwards, the draft's `warnings` are for the user.

        Our own bookkeeping in the private files skips validation, and so the import of pydantic.
        """
        with self.folder.locked(writing=True):
            refuse_unknown_schema(self.folder)
            draft = Draft(self.folder, message)
            yield draft
            if validate:
                draft.refuse_new_problems()
            draft.save()

    def forget_temporary_services(self) -> None:
        """Remove the services that last until `down`. Files that can't be used stop no `down`."""
        with suppress(RuneyaError, OSError):
            if TEMPORARY in read_document(self.folder, LOCAL).value:
                with self.edit("Forget the temporary services", validate=False) as draft:
                    draft.local.pop(TEMPORARY, None)

    def keyring(self) -> Keyring:
        return Keyring(self.folder)

    def signature(self) -> Hashable:
        """Differs whenever a state file or the key may have changed."""
        names = (*STATE_FILES, KEYCHAIN_POINTER, RETIRED_KEYS)
        paths = [*(f"{self.data.path}/{name}" for name in names), self.folder.journal]
        return *map(_version_of, paths), hash(given_spellings())

    def stack_id(self) -> str:
        """Made on first use, and made anew, with the ports, in a copy of another checkout."""
        found, registry = self._stored_stack_id(), read_registry()
        if not self.data.path.exists() and self.data.path in registry:
            return registry[self.data.path].stack_id  # a deleted checkout is not brought back
        if found and is_registered(self.data, found, registry):
            return found
        with self.folder.locked(writing=True), editing_registry() as registry:
            found = self._stored_stack_id()
            copied = bool(found and original_of(self.data, found, registry))
            if copied:
                disown_runs(self.data)
            if copied or not found:
                with self.edit("Give this checkout its stack id", validate=False) as draft:
                    found = draft.local["stackId"] = str(uuid.uuid4())
                    for chosen in ("assignedPorts", "forwardedPorts") if copied else ():
                        draft.local.pop(chosen, None)
            self.folder.keep_private_files_out_of_git()
            register(self.data, found, registry)
        return found

    def _stored_stack_id(self) -> str:
        found = str(read_document(self.folder, LOCAL).value.get("stackId") or "")
        if found and not re.fullmatch(r"[A-Za-z0-9][\w-]{0,127}", found, re.ASCII):
            raise InvalidState(
                f"{LOCAL}: stackId must be a UUID.", "Remove it, and a new one is made."
            )
        return found


def _version_of(path: Path | str) -> Hashable:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
