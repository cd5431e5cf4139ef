"""Which entries of a folder git ignores."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from .patterns import Patterns

IGNORE_FILE = ".gitignore"


@dataclass(frozen=True, slots=True)
class IgnoreRules:
    """The rules in force in one folder. Equal rules ignore the same entries."""

    # The nearest file first, each with the way from its own folder to this one.
    layers: tuple[tuple[str, Patterns], ...] = ()

    def ignores(self, name: str, is_folder: bool) -> bool:
        for way, patterns in self.layers:
            if (verdict := patterns.verdict(way + name, is_folder)) is not None:
                return verdict
        return False

    def inside(self, name: str) -> "IgnoreRules":
        return IgnoreRules(tuple((f"{way}{name}/", patterns) for way, patterns in self.layers))

    def with_file(self, path: str | Path) -> "IgnoreRules":
        try:
            content = Path(path).read_bytes() if os.path.isfile(path) else b""
        except OSError:
            return self
        return IgnoreRules((("", _patterns_of(content)), *self.layers)) if content else self


def rules_above(root: Path) -> tuple[IgnoreRules, list[Path]]:
    """What the repository around `root` says of its entries, and the files that may say it."""
    top = next((each for each in (root, *root.parents) if (each / ".git").exists()), None)
    if top is None:
        return IgnoreRules(), []
    sources = [_common_folder(top / ".git") / "info" / "exclude"]
    rules, folder = IgnoreRules().with_file(sources[0]), top
    for name in root.relative_to(top).parts:
        sources.append(folder / IGNORE_FILE)
        rules = rules.with_file(sources[-1])
        if rules.ignores(name, is_folder=True):  # such as a home folder whose dotfiles are in git
            return IgnoreRules(), sources
        rules, folder = rules.inside(name), folder / name
    return rules, sources


def _common_folder(git: Path) -> Path:
    """In a worktree or a submodule, .git is a file that points elsewhere."""
    try:
        if git.is_file():
            git = git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
        return (git / os.fsdecode((git / "commondir").read_bytes()).strip()).resolve()
    except (OSError, ValueError):
        return git


@lru_cache(maxsize=4096)
def _patterns_of(content: bytes) -> Patterns:
    return Patterns(os.fsdecode(content.removeprefix(b"\xef\xbb\xbf")).split("\n"))
