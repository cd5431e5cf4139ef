"""Reading git: from its files where that is enough, so that no process is spawned."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..store.layout import GITIGNORE

_LINE_BYTES = 4096
SHARED_PREFIX = "runeya-shared-"
HASH = re.compile(r"[0-9a-f]{40,64}")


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


def branch_of(folder: Path) -> str | None:
    """Name a folder's branch, or give a short hash where HEAD is detached."""
    with suppress(OSError, ValueError):
        if found := git_folders(folder):
            head = _first_line(found.own / "HEAD", "replace")
            if not head.startswith("ref:"):
                return head[:7] or None
            name = head.removeprefix("ref:").strip().removeprefix("refs/heads/")
            return None if name == ".invalid" else name  # a reftable repository keeps it elsewhere
    return None


def commit_of(folder: Path) -> str | None:
    with suppress(OSError, ValueError):
        if found := git_folders(folder):
            head = _first_line(found.own / "HEAD")
            if (name := head.removeprefix("ref: ")) != head:
                if (found.common / name).is_file():
                    head = _first_line(found.common / name)
                else:
                    refs = (found.common / "packed-refs").read_text(errors="replace")
                    head = refs.partition(f" {name}\n")[0].rpartition("\n")[2]
            return head if HASH.fullmatch(head) else None
    return None


def run_git(folder: str | Path, *arguments: str, stdin: bytes = b"") -> str | None:
    """Return what git prints, or None if it is missing, fails or takes too long."""
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):
        argv = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
        done = subprocess.run(argv, input=stdin, capture_output=True, timeout=20)
        return None if done.returncode else done.stdout.decode(errors="replace")
    return None


def main_checkout(root: Path) -> Path:
    """Find the same folder in the main checkout. A bare repository's own folder stands in."""
    if not (git := git_folders(root)) or git.own == git.common:
        return root
    top = git.common.parent if git.common.name.startswith(".") else git.common
    return top / root.relative_to(git.top)


def shared_folder(root: Path) -> Path | None:
    """Name the folder with the ports and logs of the services that a stack's worktrees share."""
    if not (git := git_folders(root)):
        return None
    inside = hashlib.sha256(bytes(root.relative_to(git.top))).hexdigest()[:8]
    return git.common / f"{SHARED_PREFIX}{inside}"


def counterparts(path: Path) -> list[Path]:
    """List the same path in the repository's other worktrees, the main one first."""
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
    return (link.parent / _first_line(link).removeprefix("gitdir:").strip()).resolve()


def _first_line(path: Path, errors: str = "surrogateescape") -> str:
    with path.open(encoding="utf-8", errors=errors) as file:
        return file.readline(_LINE_BYTES).strip()
