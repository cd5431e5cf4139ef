"""The git branch that a folder is on, read from the files so that no process is spawned."""

from pathlib import Path

_HEAD_BYTES = 4096


def branch_of(folder: Path) -> str | None:
    """A short hash where HEAD is detached, and None outside a repository."""
    for place in (folder, *folder.parents):
        git = place / ".git"
        try:
            if git.is_file():  # a worktree or a submodule
                git = place / _first_line(git).removeprefix("gitdir:").strip()
            elif not git.is_dir():
                continue
            head = _first_line(git / "HEAD")
        except (OSError, ValueError):
            return None
        if not head.startswith("ref:"):
            return head[:7] or None
        name = head.removeprefix("ref:").strip().removeprefix("refs/heads/")
        return None if name == ".invalid" else name  # a reftable repository keeps it elsewhere
    return None


def _first_line(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.readline(_HEAD_BYTES).strip()
