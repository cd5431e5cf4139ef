"""Putting an export on disk. A checksum in its first line tells our files from anyone's edits."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...core.errors import BadRequest, Conflict, RuneyaError
from ...core.files import write_atomically

_STAMP = "# Written by runeya export, which replaces this file only while it is unedited: "


def stamped(text: str) -> str:
    return f"{_STAMP}{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}\n{text}"


def save(files: Mapping[Path, str], *, private: bool, force: bool) -> None:
    """Nothing is written if any of them is in the way."""
    for path in files:
        if os.path.exists(path) and not os.path.isfile(path):
            raise BadRequest(f"{path} is not a regular file.", "Give -o another path, or omit it.")
    foreign = [str(path) for path in files if os.path.lexists(path) and not _is_ours(path)]
    if foreign and not force:
        raise Conflict(
            f"Nothing was written, since this is not as an export left it: {', '.join(foreign)}",
            "Give -o another path, or replace it with --force.",
        )
    for path, text in files.items():
        try:
            path.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
            write_atomically(path, os.fsencode(text), mode=0o600 if private else 0o666)
        except OSError as error:
            raise RuneyaError(
                f"{path} can't be written: {error.strerror}.", "Give -o another path."
            ) from None


def left_over(folder: Path, stack: str, written: Mapping[Path, str]) -> list[Path]:
    """The units of an earlier export of this stack that the latest one no longer has."""
    ours = (path for path in folder.glob(f"{stack}-*") if path not in written and _is_ours(path))
    return sorted(path for path in ours if f"\nPartOf={stack}.target\n" in path.read_text("utf-8"))


def _is_ours(path: Path) -> bool:
    with suppress(OSError, UnicodeError):
        if path.is_file() and not path.is_symlink():
            text = path.read_bytes().decode()
            return text == stamped(text.partition("\n")[2])
    return False
