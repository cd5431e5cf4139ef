"""A checkout's name, from its folder. The first to use a name keeps it; others get a suffix."""

import hashlib
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ....core.paths import private_folder, user_state_folder
from .git import git_folders, main_checkout

_LONGEST = 48  # with a suffix, it fits a DNS label and a database's name


class CheckoutName(NamedTuple):
    repository: str  # the main checkout's name
    worktree: str | None = None
    clash: str | None = None  # a name that it would have had, if that were free

    @property
    def name(self) -> str:
        """Give the name that no other checkout of the repository has."""
        return self.worktree or self.repository

    @property
    def domain(self) -> str:
        return ".".join(filter(None, (self.worktree, self.repository, "localhost")))


def checkout_name(root: Path, *, claim: bool = True) -> CheckoutName:
    """Name the checkout whose `.runeya` is in `root`. Without `claim`, write nothing."""
    git = git_folders(root)
    if not git or git.own == git.common:
        wanted = dns_label(root.name)
        name = _unique(wanted, "", root, claim)
        return CheckoutName(name, clash=None if name == wanted else wanted)
    main = main_checkout(root)
    repository = _unique(dns_label(main.name.removesuffix(".git")), "", main, claim)
    wanted = dns_label(git.top.name)
    label = with_suffix(wanted, str(root)) if wanted == repository else wanted
    name = _unique(label, f".{repository}", root, claim)
    return CheckoutName(repository, name, None if name == label else wanted)


def release_names(root: Path) -> None:
    """Drop the claims of a checkout that is gone."""
    for link in (user_state_folder() / "names").glob("*"):
        with suppress(OSError):
            if link.readlink() == root:
                link.unlink()


def dns_label(text: str) -> str:
    """Reduce text to lower-case letters, digits and inner hyphens."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    label = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")[:_LONGEST].rstrip("-")
    return label or with_suffix("x", text)


def with_suffix(label: str, owner: str) -> str:
    return f"{label}-{hashlib.sha256(os.fsencode(owner)).hexdigest()[:6]}"


def _unique(label: str, parent: str, owner: Path, claim: bool) -> str:
    """Choose between a label and its suffixed form. A claim is a link to its owner's folder."""
    other = with_suffix(label, str(owner))
    with suppress(OSError, RuntimeError):  # a missing or read-only home stops nothing
        folder = user_state_folder() / "names"
        if (folder / (other + parent)).is_symlink():
            return other
        for each in (label, other):
            link = folder / (each + parent)
            if claim and not link.exists():
                if link.is_symlink() and link.readlink() != owner:
                    link.unlink(missing_ok=True)  # its folder is gone
                with suppress(FileExistsError):
                    (private_folder(folder) / link.name).symlink_to(owner)
            if not link.exists() or link.samefile(owner):
                return each
    return label
