"""Copies of a running stack's private files, kept out of the reach of `git clean`.

Without them it would become another stack, with other ports, and lose the agents on which its
services run. The copies go when the stack is taken down.
"""

import os
from contextlib import suppress
from pathlib import Path

from ....core.errors import RuneyaError
from ....core.files import write_atomically
from ....core.paths import DataDir, private_folder
from ....core.process.runtime import backup_folder_of, note_start
from .layout import PRIVATE_FILES, SERVICES


def back_up(home: Path, backup: Path) -> None:
    """Copy the private files, which have just been found valid."""
    for name in PRIVATE_FILES:
        with suppress(OSError):
            content, copy = (home / name).read_bytes(), private_folder(backup) / name
            if not (copy.exists() and copy.read_bytes() == content):
                write_atomically(copy, content, sync=False)


def restore(data: DataDir, started_in: DataDir | None = None) -> dict[str, bytes]:
    """Put back the private files that a running stack has lost, since or before a move.

    Return the content of those that the disk refused, which must not be taken for empty.
    """
    missing = [name for name in PRIVATE_FILES if not os.path.lexists(data.path / name)]
    refused: dict[str, bytes] = {}
    for name in missing if missing and (data.path / SERVICES).exists() else ():
        with suppress(OSError, RuneyaError, RuntimeError):
            refused[name] = (backup_folder_of(started_in or data) / name).read_bytes()
            write_atomically(data.path / name, refused[name], sync=False)
            del refused[name]
            if not started_in:
                note_start(data)
    return refused
