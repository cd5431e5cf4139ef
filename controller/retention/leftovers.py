"""The temporary files that a crash left behind."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...core.clock import DAY_S
from ..state.folder import StateFolder
from ..state.transaction import discard
from .removal import Kind, Removal, older_than

_OURS = ("history", "run", "backups")  # elsewhere, such as in a workspace, a file is the user's
_IN_USE_S = 60.0  # whatever the setting


def prune_leftovers(
    folder: StateFolder, days: float, now: float, *, dry_run: bool
) -> Iterator[Removal]:
    """The caller holds the lock."""
    limit = now - max(days * DAY_S, _IN_USE_S)
    stage = folder.path / "run" / "unfinished"
    found = [
        *folder.path.glob(".*.tmp"),
        *(path for name in _OURS for path in _temporary_under(folder.path / name, stage)),
        # With a journal it is a change that counts as made, however old.
        *([] if folder.journal.exists() else [stage]),
    ]
    for path in sorted(found):
        with suppress(FileNotFoundError):
            is_folder = path.is_dir() and not path.is_symlink()
            parts = [each.lstat() for each in (path, *(path.rglob("*") if is_folder else ()))]
            if max(part.st_mtime for part in parts) >= limit:
                continue
            if not dry_run:
                (discard if is_folder else os.unlink)(path)
            size = sum(part.st_size for part in parts[is_folder:])
            yield Removal(Kind.TEMPORARY, str(path), size, f"left over, {older_than(days)}")


def _temporary_under(top: Path, spared: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(top):
        found = {name for name in (*folders, *files) if name[0] == "." and name.endswith(".tmp")}
        folders[:] = [
            name for name in folders if name not in found and Path(parent, name) != spared
        ]
        yield from (Path(parent, name) for name in found)
