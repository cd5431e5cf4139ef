"""The commits under the head: reading them, and adding to them. The caller holds the lock."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ....core.errors import BadRequest, InvalidState, NotFound
from ....core.paths import private_folder
from ..store.folder import StateFolder
from ..store.transaction import Change
from .commit import COMMITS, FOLDER, FORMAT, HEAD, TEXTS, Commit, Head, Unreadable, is_digest
from .texts import Texts

_SHORTEST_PREFIX = 4
_MALFORMED = (InvalidState, BadRequest, RecursionError)


class Chain:
    def __init__(self, folder: StateFolder) -> None:
        self.folder = folder
        self.unwritten: dict[str, Change] = {}  # to be written as one, with the edit if any
        self.warnings: list[str] = []
        self.texts = Texts(folder, self.unwritten)
        self._known: dict[str, Commit] = {}
        self.head = self._read_head()
        self.latest = self.find(self.head.hash)
        if not self.latest and (self.head.hash or self.hashes()):
            self._recover()

    def find(self, name: str | None) -> Commit | None:
        if name and name not in self._known and is_digest(name):
            with suppress(*_MALFORMED):
                commit = Commit.loads(self.folder.read(f"{COMMITS}/{name}.json") or b"")
                if commit.hash == name and commit.hashed() == commit:
                    self._known[name] = commit
        return self._known.get(name or "")

    def named(self, prefix: str) -> Commit:
        wanted = prefix.strip().lower()
        if len(wanted) < _SHORTEST_PREFIX:
            raise BadRequest(f"'{prefix}' is too short for a hash.", "Give 4 characters or more.")
        found = [name for name in {*self.hashes(), *self._known} if name.startswith(wanted)]
        if not found:
            raise NotFound(f"There is no commit '{prefix}'.", "List them with: runeya history")
        if len(found) > 1:
            raise BadRequest(f"{len(found)} commits begin with '{prefix}'.", "Give more of it.")
        if commit := self.find(found[0]):
            return commit
        raise Unreadable(f"The commit '{prefix}' is damaged.", "Choose another.")

    def parent_of(self, commit: Commit) -> Commit | None:
        """None where the history begins, or breaks off."""
        if not commit.parent_hash or commit.hash == self.head.oldest:
            return None
        parent = self.find(commit.parent_hash)
        warning = f"The history breaks off before {commit.short}: a commit is missing or damaged."
        if not parent and warning not in self.warnings:
            self.warnings.append(warning)
        return parent

    def back_from(self, commit: Commit | None) -> Iterator[Commit]:
        while commit:
            yield commit
            commit = self.parent_of(commit)

    def hashes(self) -> list[str]:
        path = self.folder.current(COMMITS)
        with suppress(OSError):
            names = (name.removesuffix(".json") for name in (os.listdir(path) if path else ()))
            return list(filter(is_digest, names))
        return []

    def append(self, commit: Commit) -> None:
        self.latest = self._known[commit.hash] = commit
        self.unwritten[f"{COMMITS}/{commit.hash}.json"] = commit.dumps().encode() + b"\n"
        self.move(replace(self.head, hash=commit.hash))

    def move(self, head: Head) -> None:
        self.head = head
        self.unwritten.pop(HEAD, None)  # it goes last
        self.unwritten[HEAD] = head.dumps().encode() + b"\n"

    def require_writable(self) -> None:
        """Asked first, since a change that can't be finished would hold up every later one."""
        for path in (self.folder.path / name for name in (FOLDER, COMMITS, TEXTS)):
            usable = path.is_dir() and os.access(path, os.W_OK | os.X_OK)
            if os.path.lexists(path) and not usable:
                raise Unreadable(
                    f"{path} is not a folder that you can write to.",
                    "Check its owner and permissions, or move it out of the way.",
                )
        private_folder(self.folder.path / FOLDER)

    def _read_head(self) -> Head:
        try:
            head = Head.loads(self.folder.read(HEAD) or b"")
        except _MALFORMED:
            return Head()
        if head.version > FORMAT:
            raise Unreadable("The history was written by a newer Runeya.", "Upgrade runeya.")
        return head

    def _recover(self) -> None:
        commits = [commit for name in self.hashes() if (commit := self.find(name))]
        parents = {commit.parent_hash for commit in commits}
        tips = (commit for commit in commits if commit.hash not in parents)
        self.latest = max(tips, key=lambda commit: commit.timestamp, default=None)
        self.move(replace(self.head, hash=self.latest and self.latest.hash))
        onward = f"goes on from {self.latest.short}" if self.latest else "starts over"
        self.warnings.append(
            f"The history's head was missing or damaged, so it {onward}. "
            "The state files are not affected."
        )
