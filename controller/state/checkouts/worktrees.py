"""The git worktrees of a repository, read from its files so that no process is spawned."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..store.layout import GITIGNORE

_LINE_BYTES = 4096


class GitFolders(NamedTuple):
    top: Path  # of the working tree
    own: Path  # with its HEAD
    common: Path  # with what all worktrees share


def git_folders(path: Path) -> GitFolders | None:
    with suppress(OSError, ValueError):
        for top in (path, *path.parents):
            if (git := top / ".git").is_file() or (git / "HEAD").exists():  # as git itself asks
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


def exclude_private_files(folder: Path) -> bool:
    """List a data folder's private files in `info/exclude`, and return whether they are there.

    Unlike a tracked `.gitignore`, that file holds on every branch and in every worktree.
    """
    if not (found := git_folders(folder)):
        return False
    name = re.sub(r"[][*?\\]", r"\\\g<0>", folder.name)
    rules = (rule for rule in GITIGNORE.splitlines() if not rule.startswith("#"))
    wanted = [os.fsencode(f"**/{name}{'' if rule[0] == '/' else '/**/'}{rule}") for rule in rules]
    path = found.common / "info" / "exclude"
    with suppress(OSError):
        present = path.read_bytes().splitlines() if path.exists() else []
        if missing := [rule for rule in wanted if rule not in present]:
            path.parent.mkdir(exist_ok=True)
            with path.open("ab") as file:
                file.write(b"\n".join([b"", b"# Runeya's private files", *missing, b""]))
        return True
    return False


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
