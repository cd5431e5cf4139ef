"""A stack whose checkout has been removed takes itself down, and leaves no record."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ...core.concurrency import within
from ...core.errors import RuneyaError
from ...core.paths import DataDir
from ...core.process.runtime import RuntimeDir
from ...core.protocol.operations import StopRequest
from ...core.removal import FolderHandle
from ..state.checkouts.git import commit_of, git_folders, shared_folder
from ..state.checkouts.naming import release_names
from ..state.checkouts.registry import forget

_LOOK_SECONDS = 5.0
_LOOKS = 5  # in a row, since a script may delete a folder and put it back
_KILL_AFTER_SECONDS = 15.0


class RemovalWatch:
    def __init__(self, data: DataDir) -> None:
        self._data = data
        git = git_folders(data.root)
        self._top, self._in_git = git.top if git else data.root, bool(git)
        self._folder = FolderHandle.of(self._top)
        self._shared = shared_folder(data.root)
        self._inode = self._top.stat().st_ino if self._folder else None
        self._commit = commit_of(data.root)  # when the stack's files were last there

    def is_removed(self) -> bool:
        """Tell a removal from a move, and from a switch to a branch without the stack."""
        top = self._folder.follow(self._top) if self._folder else self._top
        root = top / self._data.root.relative_to(self._top)
        if (root / self._data.path.name).exists():
            self._commit = commit_of(root) if root != top else None
            return False
        if self._in_git and (top / ".git").exists():
            return not root.exists() and commit_of(top) == self._commit
        # A service may have made the folder again, to write a cache there.
        return self._in_git or not (top.exists() and self._inode == top.stat().st_ino)

    async def run(self, down: Callable[[StopRequest], Awaitable[object]]) -> None:
        looks = 0
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            looks = looks + 1 if self.is_removed() else 0
            if looks >= _LOOKS:
                with suppress(RuneyaError):
                    if not await within(_KILL_AFTER_SECONDS, down(StopRequest())):
                        await down(StopRequest(kill=True))

    def erase_records(self, runtime: RuntimeDir) -> None:
        """Remove what an ordinary `down` keeps for the next `up`."""
        with suppress(OSError, RuneyaError):
            forget(self._data)
            if self._shared and not self._shared.exists():
                forget(DataDir(self._shared))
            release_names(self._data.root)
            for log in runtime.path.glob("*.log*"):
                log.unlink()
