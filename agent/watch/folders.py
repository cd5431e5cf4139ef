"""One watcher for each folder, however many services watch it."""

import asyncio
import logging
from pathlib import Path
from typing import Protocol

from ...core.fswatch.globs import Place, Selection
from ...core.fswatch.listing import Stamp, Tree
from ...core.fswatch.patterns import Patterns
from ...core.fswatch.watcher import Watcher
from ...core.paths import FOLDER_NAME

_log = logging.getLogger(__name__)
_QUIET_MS = 100
_LONGEST_MS = 1000
_RUNTIME = Patterns(
    [
        *("logs", "run", "state", "history", "backups", "enterprise-runs", "media"),
        *("events.jsonl*", "agents.json", "*.private.json", ".*"),
    ]
)


class Listener(Protocol):
    selection: Selection

    def begin(self, entries: dict[str, Stamp]) -> None: ...
    def hear(self, changed: set[str], entries: dict[str, Stamp]) -> None: ...


class SharedFolder:
    def __init__(self, place: Place, data: Path, tasks: asyncio.TaskGroup) -> None:
        """`data` is the folder of the stack's own runtime files."""
        self._data = str(data.resolve())
        self._root = str(place.root)
        self._listeners: dict[Listener, bool] = {}  # whether it has had its first look
        self._selections: tuple[Selection, ...] = ()  # replaced only between two scans
        tree = Tree(place.root, self._skips, place.ignoring)
        self._watcher = Watcher(tree, _QUIET_MS, _LONGEST_MS)
        self._task = tasks.create_task(self._run())

    def join(self, listener: Listener) -> None:
        self._listeners[listener] = False
        self._watcher.look_again()

    def leave(self, listener: Listener) -> bool:
        """Returns whether that was the last, which ends the watching."""
        del self._listeners[listener]
        if not self._listeners:
            self._task.cancel()
        return not self._listeners

    async def _run(self) -> None:
        async with self._watcher as watcher:
            while True:
                try:
                    await self._tell_changes(watcher)
                except Exception:  # the agent has services to look after
                    _log.exception("Watching %s failed", self._root)
                    await asyncio.sleep(5)
                    watcher.look_again()

    async def _tell_changes(self, watcher: Watcher) -> None:
        listeners = dict(self._listeners)
        self._selections = tuple(listener.selection for listener in listeners)
        if not all(listeners.values()):
            watcher.look_again()
        changed = await watcher.changes()
        for listener, begun in listeners.items():
            if listener not in self._listeners:
                continue
            self._listeners[listener] = True
            if begun:
                listener.hear(changed, watcher.tree.entries)
            else:
                listener.begin(watcher.tree.entries)

    def _skips(self, path: str, is_folder: bool) -> bool:
        if self._is_runtime(f"{self._root}/{path}"):
            return True
        return not any((s.may_hold if is_folder else s.selects)(path) for s in self._selections)

    def _is_runtime(self, path: str) -> bool:
        for folder in (self._data, f"/{FOLDER_NAME}"):
            _, inside, rest = path.rpartition(f"{folder}/")
            if inside and _RUNTIME.verdict(rest.partition("/")[0], is_folder=False):
                return True
        return False
