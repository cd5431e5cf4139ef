"""The git worktrees of a repository, read from its files so that no process is spawned."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LINE_BYTES = 4096


def counterparts(path: Path) -> list[Path]:
    """The same path in the repository's other worktrees, the main one first."""
    with suppress(OSError, ValueError):
        if top := next((place for place in path.parents if (place / ".git").exists()), None):
            return [other / path.relative_to(top) for other in _worktrees(top) if other != top]
    return []


def _worktrees(top: Path) -> Iterator[Path]:
    git = top / ".git"
    if git.is_file():
        git = _pointed_to(git)
    if (git / "commondir").is_file():
        git = _pointed_to(git / "commondir")
    if git.name == ".git":  # a bare repository has no main worktree
        yield git.parent
    for link in sorted(git.glob("worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            yield _pointed_to(link).parent


def _pointed_to(link: Path) -> Path:
    with link.open(encoding="utf-8", errors="surrogateescape") as file:
        target = file.readline(_LINE_BYTES).removeprefix("gitdir:").strip()
    return (link.parent / target).resolve()
