"""Reaching a path inside the workdir, and nowhere else."""

import errno
import os
from contextlib import suppress
from pathlib import Path

from ...core.errors import RuneyaError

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
