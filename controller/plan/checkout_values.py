"""What `{{checkout.…}}` stands for."""

from functools import cached_property
from pathlib import Path

from ...core.errors import InvalidState
from ..state.checkouts.git import branch_of, git_folders, main_checkout
from ..state.checkouts.naming import CheckoutName, checkout_name, with_suffix

PREFIX = "checkout."
_LONGEST_DATABASE_NAME = 58  # Postgres keeps 63 bytes, and Django puts "test_" in front


class CheckoutValues:
    def __init__(self, root: Path, *, claim: bool) -> None:
        self.root = root
        self.files_read: set[Path] = set()  # a change to one of them outdates the values
        self._claim = claim

    @cached_property
    def main(self) -> "CheckoutValues":
        """Give the main checkout's values, which a shared service gets."""
        main = CheckoutValues(main_checkout(self.root), claim=self._claim)
        main.files_read = self.files_read
        return main

    def resolve(self, reference: str) -> str:
        match reference.removeprefix(PREFIX):
            case "name":
                return self._name.name
            case "dbName":
                return database_name(self._name)
            case "root":
                return str(self.root)
            case "branch":
                if git := git_folders(self.root):
                    self.files_read.add(git.own / "HEAD")
                return branch_of(self.root) or ""
            case _:
                known = [PREFIX + part for part in ("name", "dbName", "root", "branch")]
                raise InvalidState(
                    f"{{{{{reference}}}}} is not defined.", f"Use {', '.join(known)}."
                )

    @cached_property
    def _name(self) -> CheckoutName:
        return checkout_name(self.root, claim=self._claim)


def database_name(name: CheckoutName) -> str:
    """Reduce a checkout's name to letters, digits and `_`, with a letter first."""
    whole = "-".join(filter(None, (name.repository, name.worktree)))
    whole = whole if whole[0].isalpha() else f"db-{whole}"
    if len(whole) > _LONGEST_DATABASE_NAME:
        whole = with_suffix(whole[: _LONGEST_DATABASE_NAME - 7], whole)
    return whole.replace("-", "_")
