"""A tree's changes as they happen. Only the folders that it lists are watched."""

import asyncio
import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from watchfiles import Change
from watchfiles._rust_notify import RustNotify

from .listing import Tree

_log = logging.getLogger(__name__)
_POLL_SECONDS = 0.5
_FLOOD = 2000  # events at once, beyond which the system may have dropped some
_RECURSIVE = sys.platform == "darwin"  # there, one watch covers a tree at no cost for each folder


class Watcher:
    """The tree changes only during `changes`, so it can be read freely between two calls."""

    def __init__(self, tree: Tree, quiet_ms: int = 40, longest_ms: int = 300) -> None:
        """Changes are gathered until none has come for `quiet_ms`, or for `longest_ms` in all."""
        self.tree = tree
        self.is_polling = False  # since the system gives no more watches
        self._pace = longest_ms, quiet_ms
        self._thread = ThreadPoolExecutor(1, "watcher")
        self._interrupt = threading.Event()
        self._interrupt.set()
        self._notify: RustNotify | None = None
        self._watched: set[str] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._interrupt.set()
        closing = self._thread.submit(self._close)
        self._thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closing))

    async def changes(self) -> set[str]:
        """The paths that came, went or changed since the last call; the first time, all.

        Cancel it only on the way out, since what it had found is lost.
        """
        return await asyncio.wrap_future(self._thread.submit(self._next))

    def look_again(self) -> None:
        """Have `changes` scan everything and return, even with nothing."""
        self._interrupt.set()

    def _next(self) -> set[str]:
        while not self._interrupt.is_set():
            if changed := self._wait():
                return changed
        self._interrupt.clear()
        return self.tree.scan()

    def _wait(self) -> set[str]:
        if self._watched != self._wanted():
            self._arm()
            return self.tree.scan()  # for what happened before the watches began
        if not self._notify:
            return set() if self._interrupt.wait(_POLL_SECONDS) else self.tree.scan()
        try:
            events = self._notify.watch(*self._pace, 0, self._interrupt)
        except (RuntimeError, OSError):  # such as for a name that is not UTF-8
            self._watched = set()
            return set()
        if isinstance(events, str):
            self._watched = set()  # it was interrupted, and dropped the events that it held
            return set()
        return self._follow(events)

    def _follow(self, events: set[tuple[int, str]]) -> set[str]:
        tree, inside = self.tree, os.path.join(self.tree.root, "")
        paths = {path for _, path in events}
        # A folder that was replaced has its old name, and no watch.
        if any(kind != Change.modified and path in self._watched for kind, path in events):
            self._watched = set()
        if len(events) > _FLOOD or paths.intersection(map(str, tree.outer_rule_files)):
            return tree.scan()
        return tree.scan(
            {path[len(inside) :].rpartition("/")[0] for path in paths if path.startswith(inside)}
        )

    def _wanted(self) -> set[str]:
        root = str(self.tree.root)
        if _RECURSIVE:
            return {root}
        outer = {str(path.parent) for path in self.tree.outer_rule_files if path.parent.is_dir()}
        return outer | {f"{root}/{path}" if path else root for path in self.tree.folders}

    def _arm(self) -> None:
        self._close()
        self._watched = self._wanted()
        try:
            self._notify = RustNotify(list(self._watched), False, False, 0, _RECURSIVE, True)
        except (OSError, RuntimeError, UnicodeError) as error:
            if self.tree.root.is_dir() and not all(map(os.path.isdir, self._watched)):
                self._watched = set()  # one has just gone, as the next scan will find
                return
            if not self.is_polling:
                _log.warning("Can't watch %s, so it is polled: %s", self.tree.root, error)
        self.is_polling = self._notify is None

    def _close(self) -> None:
        if self._notify:
            self._notify.close()
        self._notify = None
