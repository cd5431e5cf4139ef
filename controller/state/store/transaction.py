"""Changing several files and folders as one.

Whatever is new is first staged, and synced. A journal that lists it is the commit point, and from
there on only renames are left, which need no room on the disk. Readers see through a journal that a
crash left behind, and the next writer finishes it.
"""

import errno
import hashlib
import json
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ....core.errors import BadRequest, Conflict, RuneyaError
from ....core.files import sync_folder, write_atomically
from ....core.paths import DataDir, private_folder
from ....core.protocol.wire import Wire

# New content, None to remove, or a finished file or folder to move into place.
Change = bytes | Path | None
_FOLDER = "folder"
_LONGEST_NAME, _LONGEST_PATH = 255, 1024  # bytes


@dataclass(frozen=True, slots=True)
class _Step(Wire):
    name: str
    replaces: str  # so that a file which someone edits after a crash keeps that edit
    removes: bool = False
    follows_link: bool = False


class Transaction:
    def __init__(self, data: DataDir) -> None:
        self._home = data.path
        self._stage = data.run / "unfinished"
        self.journal = data.run / "unfinished-edit.json"

    def commit(
        self,
        changes: Mapping[str, Change],
        mode_of: Callable[[str], int],
        check: Callable[[], None],
    ) -> None:
        """Make the changes, unless `check` raises just before the first of them."""
        try:
            steps = [self._prepare(n, *each, mode_of) for n, each in enumerate(changes.items())]
            sync_folder(self._stage)
            write_atomically(self.journal, json.dumps([s.to_json() for s in steps]).encode())
            check()
        except (OSError, RuneyaError):
            with suppress(OSError):
                self.journal.unlink(missing_ok=True)
                discard(self._stage)
            raise
        try:
            overtaken = self._put_in_place(steps)
            discard(self._stage)
        except OSError as error:
            told = f"{error.strerror}. The change is saved, and the next one puts it in place"
            raise OSError(error.errno, told, error.filename) from error
        if overtaken:
            raise Conflict(
                f"{overtaken[0]} was saved by another program meanwhile, and lacks this change.",
                "That save is kept. Try again.",
            )

    def finish(self) -> None:
        if self.journal.exists():
            sync_folder(self.journal.parent)
            self._put_in_place(self._steps())
        discard(self._stage)

    def _put_in_place(self, steps: list[_Step]) -> list[str]:
        """Carry out the steps that are due. Returns the names of the others."""
        passed_over = []
        for number, step in enumerate(steps):
            if self._is_due(number, step):
                self._carry_out(number, step)
            else:
                passed_over.append(step.name)
        for folder in {self._target(step).parent for step in steps}:
            if folder.is_dir():
                sync_folder(folder)
        self.journal.unlink()
        sync_folder(self.journal.parent)
        return passed_over

    def current(self, name: str) -> Path | None:
        """Where `name` is now, whether or not it exists. None if it is about to be removed."""
        wanted = PurePosixPath(name)
        for number, step in enumerate(self._steps()):
            if wanted.is_relative_to(step.name) and self._is_due(number, step):
                inside = wanted.relative_to(step.name)
                return None if step.removes else self._stage / str(number) / inside
        return self._home / name

    def _prepare(
        self, number: int, name: str, change: Change, mode_of: Callable[[str], int]
    ) -> _Step:
        if not _is_inside(name):
            raise ValueError(f"{name!r} is not inside the data folder")
        private_folder(self._stage.parent)
        staged = private_folder(self._stage) / str(number)
        if isinstance(change, bytes):
            write_atomically(staged, change, mode=mode_of(name))
        elif change is not None:
            _sync_tree(change)
            os.replace(change, staged)
        return _Step(name, _state_of(self._home / name), change is None, isinstance(change, bytes))

    def _steps(self) -> list[_Step]:
        try:
            steps = [_Step.from_json(each) for each in json.loads(self.journal.read_bytes())]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []
        except (ValueError, TypeError, RecursionError, BadRequest):
            return []  # not ours, since it is written whole
        return steps if all(_is_inside(step.name) for step in steps) else []

    def _is_due(self, number: int, step: _Step) -> bool:
        if not (step.removes or os.path.lexists(self._stage / str(number))):
            return False
        staged_folder = (self._stage / str(number)).is_dir()
        if staged_folder or (step.replaces == _FOLDER and not step.removes):
            return True  # what it replaces may be half way out
        return step.replaces == _state_of(self._home / step.name)

    def _target(self, step: _Step) -> Path:
        path = self._home / step.name
        return path.resolve() if step.follows_link else path

    def _carry_out(self, number: int, step: _Step) -> None:
        staged, target = self._stage / str(number), self._target(step)
        if os.path.lexists(target) and (step.removes or staged.is_dir() or target.is_dir()):
            os.replace(target, private_folder(self._stage) / f"old-{os.urandom(4).hex()}")
        if step.removes:
            return
        private_folder(target.parent)
        try:
            os.replace(staged, target)
        except OSError as error:
            if error.errno != errno.EXDEV or staged.is_dir():
                raise
            write_atomically(target, staged.read_bytes(), mode=stat.S_IMODE(staged.stat().st_mode))


def discard(folder: Path) -> None:
    """What can't be removed now is a temporary file, which is pruned later."""
    if os.path.lexists(folder):
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def _is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in name:
        return False
    try:
        lengths = [len(os.fsencode(part)) for part in path.parts]
    except UnicodeEncodeError:
        return False
    return max(lengths) <= _LONGEST_NAME and sum(lengths) + len(lengths) <= _LONGEST_PATH


def _state_of(path: Path) -> str:
    if path.is_dir():
        return _FOLDER
    if not path.is_file():
        return "absent"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync_tree(top: Path) -> None:
    for path in (top, *(top.rglob("*") if top.is_dir() else ())):
        if not path.is_symlink():
            sync_folder(path)  # which serves for a file too
