"""The git commit that a folder is at, and what lies between two."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

from ...state.checkouts.worktrees import git_folders
from .answer import Change

_HASH = re.compile(r"[0-9a-f]{40,64}")
_MOST_FILES = 6


def commit_of(folder: Path) -> str | None:
    """Read from the files, since it is asked at every start."""
    with suppress(OSError, ValueError):
        if folders := git_folders(folder):
            _, own, common = folders
            head = (own / "HEAD").read_text().strip()
            if (name := head.removeprefix("ref: ")) != head:
                loose = common / name
                head = loose.read_text().strip() if loose.is_file() else _packed(common, name)
            return head if _HASH.fullmatch(head) else None
    return None


def commit_change(folder: str, before: str, after: str) -> Change:
    text = f"commit: {before[:7]} → {after[:7]}"
    if _HASH.fullmatch(before) and _HASH.fullmatch(after):
        listed = run_git(folder, "diff-tree", "-r", "--name-only", "-z", before, after) or ""
        if files := listed.split("\0")[:-1]:
            more = f" and {len(files) - _MOST_FILES} more" * (len(files) > _MOST_FILES)
            text += f", which differ in {', '.join(files[:_MOST_FILES])}{more}"
    return Change("commit", text, before=before, after=after)


def run_git(folder: str | Path, *arguments: str, stdin: bytes = b"") -> str | None:
    """None without git, outside a repository, or when it takes too long."""
    with suppress(OSError, subprocess.SubprocessError):
        argv = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
        done = subprocess.run(argv, input=stdin, capture_output=True, timeout=20)
        return None if done.returncode else done.stdout.decode(errors="replace")
    return None


def _packed(common: Path, name: str) -> str:
    refs = (common / "packed-refs").read_text(errors="replace")
    return refs.partition(f" {name}\n")[0].rpartition("\n")[2]
