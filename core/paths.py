"""Where a checkout keeps its files."""

import os
from pathlib import Path
from typing import Self

from .errors import InvalidState

FOLDER_NAME = ".runeya"


class DataDir:
    """A `.runeya` folder, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        # The parent's real path is the checkout's identity; the folder itself may be a link.
        absolute = Path(os.path.abspath(path))
        self.root = absolute.parent.resolve()
        self.path = self.root / absolute.name
        self.logs = self.path / "logs"
        self.run = self.path / "run"
        self.events = self.path / "events.jsonl"

    @classmethod
    def here(cls) -> Self:
        """Where a new folder would go."""
        return cls(Path(os.environ.get("RUNEYA_DATA_DIR") or FOLDER_NAME))

    @classmethod
    def search(cls) -> Self | None:
        """The folder that RUNEYA_DATA_DIR names, or else the nearest one upwards."""
        if os.environ.get("RUNEYA_DATA_DIR"):
            return cls.here()
        found = (folder / FOLDER_NAME for folder in search_path(Path.cwd()))
        return next((cls(path) for path in found if path.is_dir()), None)

    @classmethod
    def find(cls) -> Self:
        if found := cls.search():
            return found
        top = search_path(Path.cwd())[-1]
        limit = f", within the worktree {top}" if _is_linked_worktree(top) else ""
        raise InvalidState(
            f"There is no {FOLDER_NAME} folder in {Path.cwd()} or above it{limit}.",
            "Run 'runeya init' to make one, or 'runeya init --example' for a stack to try.",
        )


def search_path(start: Path) -> list[Path]:
    """List `start` and the folders above it, as far as the top of a linked git worktree.

    What lies above that is another checkout. A submodule or a clone may be part of a larger stack.
    """
    folders = [start]
    for parent in start.parents:
        if _is_linked_worktree(folders[-1]):
            break
        folders.append(parent)
    return folders


def _is_linked_worktree(folder: Path) -> bool:
    try:
        pointer = Path(os.fsdecode((folder / ".git").read_bytes().strip()))
    except OSError:
        return False
    return pointer.parent.name == "worktrees"


def private_folder(path: Path) -> Path:
    """Make sure of a folder that only its owner can enter."""
    if any(folder.name == FOLDER_NAME for folder in path.parents) and not path.parent.exists():
        if path.parent.name != FOLDER_NAME:  # a deleted stack's folder is never brought back
            private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def user_state_folder() -> Path:
    """The user's own folder, for what must outlive a checkout."""
    base = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(base) / "runeya"
