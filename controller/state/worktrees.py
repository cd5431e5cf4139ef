"""The git worktrees of a repository, read from its files so that no process is spawned."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_LINE_BYTES = 4096


class GitFolders(NamedTuple):
    top: Path  # of the working tree
    own: Path  # with its HEAD
    common: Path  # with what all worktrees share


def git_folders(path: Path) -> GitFolders | None:
    with suppress(OSError, ValueError):
        for top in (path, *path.parents):
            if (git := top / ".git").exists():
                own = _pointed_to(git) if git.is_file() else git
                link = own / "commondir"
                return GitFolders(top, own, _pointed_to(link) if link.is_file() else own)
    return None


def counterparts(path: Path) -> list[Path]:
    """The same path in the repository's other worktrees, the main one first."""
    if not (found := git_folders(path.parent)):
        return []
    inside = path.relative_to(found.top)
    return [other / inside for other in _worktrees(found.common) if other != found.top]


def _worktrees(common: Path) -> Iterator[Path]:
    if common.name == ".git":  # a bare repository has no main worktree
        yield common.parent
    for link in sorted(common.glob("worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            yield _pointed_to(link).parent


def _pointed_to(link: Path) -> Path:
    with link.open(encoding="utf-8", errors="surrogateescape") as file:
        target = file.readline(_LINE_BYTES).removeprefix("gitdir:").strip()
    return (link.parent / target).resolve()
