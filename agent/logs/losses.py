"""What a log is missing and has yet to say so.

It is kept in the names of empty files, which outlive every daemon and fit on a full disk.

    unfinished     a run's output may still be with the keeper
    owed-12-28-1   12 lines were dropped for errno 28; the 1 says that a run was also cut short
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from .stored import count_of
from .writer import LogWriter

_UNFINISHED = "unfinished"
_OWED = re.compile(r"owed-(\d{1,18})-(\d{1,4})-([01])")
_CUT_SHORT = "the keeper died during the last run, so its last lines may be missing"


class Losses:
    def __init__(self, writer: LogWriter) -> None:
        self.dropped = 0
        self.cut_short = False
        self._writer = writer
        self._errno = 0
        self._name: str | None = None
        names: list[str] = []
        with suppress(OSError):
            names = os.listdir(writer.folder)
        self.unfinished = _UNFINISHED in names
        if found := next(filter(None, map(_OWED.fullmatch, names)), None):
            self._name, self.cut_short = found[0], found[3] == "1"
            self.dropped, self._errno = int(found[1]), int(found[2])

    @property
    def _folder(self) -> Path:
        return self._writer.folder

    def __bool__(self) -> bool:
        return bool(self.dropped or self.cut_short)

    @property
    def notice(self) -> str:
        trouble = os.strerror(self._errno).lower()
        drops = f"{count_of(self.dropped)} dropped because the log could not be written: {trouble}"
        return "; ".join([drops] * bool(self.dropped) + [_CUT_SHORT] * self.cut_short)

    def begin_run(self) -> None:
        self.unfinished = True
        self._touch(_UNFINISHED)

    def end_run(self, whole: bool) -> None:
        if self.unfinished and not whole:
            self.cut_short = True
            self._save()
        self.unfinished = False
        with suppress(OSError):
            os.unlink(self._folder / _UNFINISHED)

    def drop(self, lines: int, error: OSError) -> None:
        self.dropped, self._errno = self.dropped + lines, error.errno or 0
        self._save()

    def told(self) -> None:
        self.dropped, self.cut_short = 0, False
        if self._name:
            with suppress(OSError):
                os.unlink(self._folder / self._name)
        self._name = None

    def _save(self) -> None:
        before, self._name = self._name, f"owed-{self.dropped}-{self._errno}-{self.cut_short:d}"
        with suppress(OSError):
            if before:
                return os.rename(self._folder / before, self._folder / self._name)
        return self._touch(self._name)

    def _touch(self, name: str) -> None:
        with suppress(OSError):  # then it is in memory alone
            os.close(os.open(self._writer.prepare_folder() / name, os.O_WRONLY | os.O_CREAT, 0o600))
