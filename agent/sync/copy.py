"""The copy of a root in a workdir. Each file changes in one step."""

import errno
import hashlib
import json
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...core.errors import RuneyaError
from ...core.files import write_atomically
from ...core.paths import private_folder
from ...core.protocol.sync import TEMPORARY_PREFIX, Action, Change, Manifest, new_digest, unpack

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FORBIDDEN = {"", ".", "..", ".git"}


class Confinement:
    """Opens one folder at a time and follows no symlink, so not even a race leads outside."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._names: list[str] = []
        self._descriptors: list[int] = []  # the workdir's, and one for each name

    def locate(self, path: str, *, create: bool = False) -> tuple[int, str]:
        """The folder that holds `path`, open until the next call, and the name in it."""
        if "\0" in path or _FORBIDDEN.intersection(path.lower().split("/")):
            raise RuneyaError("sync may not write there")
        *folders, name = path.split("/")
        if not self._descriptors:
            self._workdir.mkdir(parents=True, exist_ok=True)
            self._descriptors.append(os.open(self._workdir, os.O_RDONLY | os.O_DIRECTORY))
        while self._names != folders[: len(self._names)]:
            self._names.pop()
            os.close(self._descriptors.pop())
        for folder in folders[len(self._names) :]:
            self._descriptors.append(self._enter(folder, create))
            self._names.append(folder)
        return self._descriptors[-1], name

    def close(self) -> None:
        self._names.clear()
        while self._descriptors:
            os.close(self._descriptors.pop())

    def _enter(self, name: str, create: bool) -> int:
        parent = self._descriptors[-1]
        if create:
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=parent)
        try:
            return os.open(name, _FOLDER, dir_fd=parent)
        except OSError as error:
            if error.errno not in (errno.ELOOP, errno.ENOTDIR):
                raise
            place = "/".join([*self._names, name])
            raise NotADirectoryError(
                errno.ENOTDIR, f"{place} is a symlink or a file there, and not a folder"
            ) from None


# What sync has put in a workdir. It is a journal, so that a save costs one line.


class Placed(NamedTuple):
    stamp: str  # of the original
    digest: str
    trace: str  # of the copy, as sync left it
    owned: bool  # False for what was there already, which sync never deletes


class Index:
    def __init__(self, path: Path) -> None:
        """A lost file or a torn line only costs sending those files again."""
        self.entries: dict[str, Placed] = {}
        self._path = path
        self._unsaved: dict[str, Placed | None] = {}
        with suppress(FileNotFoundError, ValueError, TypeError, AttributeError):
            for line in path.read_bytes().splitlines():
                for key, fields in json.loads(line).items():
                    self.note(key, fields and Placed(*fields))
        self._unsaved.clear()
        private_folder(path.parent)
        write_atomically(path, json.dumps(self.entries).encode() + b"\n", sync=False)

    def note(self, path: str, placed: Placed | None) -> None:
        self._unsaved[path] = placed
        if placed:
            self.entries[path] = placed
        else:
            self.entries.pop(path, None)

    def save(self) -> None:
        if self._unsaved:
            with self._path.open("a") as file:
                file.write(json.dumps(self._unsaved) + "\n")
            self._unsaved.clear()


_PERMISSIONS = 0o777  # never setuid, since the owner differs
_OURS_TO_FILL = 0o700


class Copy:
    def __init__(self, workdir: Path, state_folder: Path) -> None:
        key = hashlib.sha256(bytes(state_folder) + b"\0" + bytes(workdir)).hexdigest()[:16]
        workdir.mkdir(parents=True, exist_ok=True)
        self.problems: dict[str, str] = {}
        self._index = Index(state_folder / f"sync-{key}.jsonl")
        self._inside = Confinement(workdir)
        self._temporary = TEMPORARY_PREFIX + key
        self._draft: tuple[str, int] | None = None  # the path being written, and its descriptor

    def manifest(self) -> Manifest:
        """What was changed here since has no stamp and no digest, so that it is sent again."""
        manifest: Manifest = {}
        for path, placed in sorted(self._index.entries.items()):
            manifest[path] = "", ""
            with suppress(OSError, RuneyaError):
                if _trace(_status(*self._inside.locate(path))) == placed.trace:
                    manifest[path] = placed.stamp, placed.digest
        self._inside.close()
        return manifest

    def apply(self, batch: bytes) -> None:
        """A change that fails is noted in `problems`, and the others go on."""
        try:
            for change, content in unpack(batch):
                try:
                    if change.path not in self.problems:
                        self._apply(change, content)
                except (OSError, RuneyaError, ValueError) as error:
                    self.problems[change.path] = getattr(error, "strerror", None) or str(error)
                    self._abandon()
        finally:
            self._inside.close()  # the folders may be others by the next batch
            self._index.save()

    def close(self) -> None:
        self._abandon()
        self._inside.close()

    def _apply(self, change: Change, content: memoryview) -> None:
        placed = self._index.entries.get(change.path)
        match Action(change.action):
            case Action.REMOVE if placed:
                self._remove(change.path, placed)
            case Action.RESTAMP if placed:
                self._index.note(change.path, placed._replace(stamp=change.stamp))
            case Action.FOLDER:
                self._make_folder(change, placed)
            case Action.PIECE:
                self._write(change.path, content)
            case Action.FILE:
                os.fchmod(self._write(change.path, content), change.mode & _PERMISSIONS)
                self._close_draft()
                self._put_in_place(change, placed)
            case Action.LINK:
                folder, _ = self._inside.locate(change.path, create=True)
                self._clear_temporary(folder)
                os.symlink(bytes(content), self._temporary, dir_fd=folder)
                self._put_in_place(change, placed)
            case Action.ABANDON:
                self._abandon()

    def _remove(self, path: str, placed: Placed) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            folder, name = self._inside.locate(path)
            found = _status(folder, name)
            if found and placed.owned and stat.S_ISDIR(found.st_mode) and not placed.digest:
                with suppress(OSError):  # it holds what is not ours
                    os.rmdir(name, dir_fd=folder)
            elif placed.owned and _trace(found) == placed.trace:
                os.unlink(name, dir_fd=folder)
        self._index.note(path, None)

    def _make_folder(self, change: Change, placed: Placed | None) -> None:
        folder, name = self._inside.locate(change.path, create=True)
        owned = bool(placed and placed.owned)
        if not _status(folder, name):
            os.mkdir(name, _OURS_TO_FILL, dir_fd=folder)
            owned = True
        made, _ = self._inside.locate(f"{change.path}/{self._temporary}")
        mode = change.mode & _PERMISSIONS | _OURS_TO_FILL
        if owned:
            os.fchmod(made, mode)
        self._index.note(change.path, Placed(change.stamp, "", _trace(os.fstat(made)), owned))

    def _write(self, path: str, content: memoryview) -> int:
        if not (self._draft and self._draft[0] == path):
            self._abandon()
            folder, _ = self._inside.locate(path, create=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            try:
                self._draft = path, os.open(self._temporary, flags, 0o600, dir_fd=folder)
            except FileExistsError:  # left by an agent that was killed
                self._clear_temporary(folder)
                self._draft = path, os.open(self._temporary, flags, 0o600, dir_fd=folder)
        while content:
            content = content[os.write(self._draft[1], content) :]
        return self._draft[1]

    def _put_in_place(self, change: Change, placed: Placed | None) -> None:
        folder, name = self._inside.locate(change.path)
        try:
            found, made = _status(folder, name), _status(folder, self._temporary)
            if found and not (placed and placed.owned) and _is_same(folder, name, found, change):
                self._clear_temporary(folder)
                made, owned = found, False
            else:
                os.replace(self._temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
                owned = True
        except OSError:
            self._clear_temporary(folder)
            raise
        self._index.note(change.path, Placed(change.stamp, change.digest, _trace(made), owned))

    def _close_draft(self) -> None:
        draft, self._draft = self._draft, None
        if draft:
            os.close(draft[1])

    def _abandon(self) -> None:
        if draft := self._draft:
            with suppress(OSError):
                self._close_draft()
            with suppress(OSError):
                self._clear_temporary(self._inside.locate(draft[0])[0])

    def _clear_temporary(self, folder: int) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._temporary, dir_fd=folder)


def _status(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def _trace(status: os.stat_result | None) -> str:
    if status and not stat.S_ISDIR(status.st_mode):
        return f"{status.st_mode:o} {status.st_size} {status.st_mtime_ns}"
    return f"{status.st_mode:o}" if status else ""


def _is_same(folder: int, name: str, found: os.stat_result, change: Change) -> bool:
    digest = new_digest(found.st_mode)
    if stat.S_ISLNK(found.st_mode):
        digest.update(os.readlink(os.fsencode(name), dir_fd=folder))
    elif stat.S_ISREG(found.st_mode):
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(PermissionError), open(os.open(name, flags, dir_fd=folder), "rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest() == change.digest
