"""The state files as they are now. An invalid edit leaves the last good plan in place."""

import asyncio
import logging
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from ...core.concurrency import ChangeSignal
from ...core.errors import Conflict, InvalidState, RuneyaError
from ...core.logs.masking import Masker
from ...core.removal import is_being_removed
from ..proxy.settings import ProxySettings
from ..state.config.stack import Stack
from ..state.store.layout import KEY, SERVICES
from ..state.store.locking import LockBusy, when_unlocked, without_waiting
from ..state.store.private_backup import back_up
from ..state.store.state_store import STATE_FILES, StateStore
from .plan import Plan, make_plan

_log = logging.getLogger(__name__)
_POLL_SECONDS = 1.0
_FIRST_POLLS = 8
_CATCH_UP_SECONDS = 2.0


class LiveState:
    def __init__(self, store: StateStore, backup: Path | None = None) -> None:
        self.store = store
        self._backup = backup  # a folder for copies of the private files
        self._present: list[str] = []
        self.stack: Stack | None = None
        self.plan = Plan()
        self.masker = Masker(())
        self.problem: RuneyaError | None = None
        self.on_change: Callable[[], None] = lambda: None
        self.saved = ChangeSignal()  # notified of any save, even of a comment
        self._seen: Hashable = None
        self._retry: asyncio.TimerHandle | None = None
        self._checked: dict[Hashable, Stack] = {}

    def check(self) -> None:
        """Raise if the files are invalid, writing nothing. `refresh` reuses what this read."""
        signature = self.store.signature()
        self._checked = {signature: self.store.load()}

    def refresh(self) -> None:
        """Read what has changed. While the files are locked, the last good plan serves."""
        try:
            without_waiting(self._read)
        except LockBusy:
            if self._retry:
                self._retry.cancel()
            self._retry = asyncio.get_running_loop().call_later(0.1, self.refresh)

    async def catch_up(self) -> None:
        """Refresh, giving an ordinary edit the time to finish."""
        with suppress(Conflict):
            await when_unlocked(self._read, _CATCH_UP_SECONDS)

    async def await_current(self) -> None:
        """Refresh, however long that takes: nothing is started from an outdated plan."""
        await when_unlocked(self._read)

    def _read(self) -> None:
        """Cheap when nothing changed, so every operation begins with it."""
        if (signature := self._signature()) == self._seen:
            return
        before = (self.stack, self.plan, str(self.problem))
        # Planning may write assigned ports or name other env files; the next call sees that.
        self._seen = signature
        try:
            stack = self._load()
            self.stack, self.plan, self.problem = stack, make_plan(self.store, stack), None
            self.masker = Masker(self.plan.secrets)
        except LockBusy:
            self._seen = None
            raise
        except RuneyaError as problem:
            self.problem = problem
        except OSError as error:
            self._seen = None
            self.problem = RuneyaError(f"Can't use the state files: {error}.")
        self.saved.notify()
        if _essence(*before) != _essence(self.stack, self.plan, str(self.problem)):
            self.on_change()

    async def require_valid(self) -> Plan:
        await self.await_current()
        if self.problem:
            raise self.problem.with_traceback(None)
        return self.plan

    async def watch(self) -> None:
        for _ in range(_FIRST_POLLS):  # importing the watcher must not hold up the first start
            await asyncio.sleep(_POLL_SECONDS / 4)
            self.refresh()
        while True:
            self.refresh()
            try:
                await self._watch_until_paths_change()
            except (OSError, RuntimeError) as error:  # out of watches, or the folder is gone
                _log.debug("Can't watch the state files: %s", error)
                await asyncio.sleep(_POLL_SECONDS)

    async def _watch_until_paths_change(self) -> None:
        from watchfiles import watch

        env_files, home = self.plan.env_files, self.store.data.path
        paths = {*env_files, *(home / name for name in STATE_FILES), home}
        folders = {home, *(path.parent for path in env_files if path.parent.is_dir())}
        identity = home.stat().st_ino
        stop, thread = threading.Event(), ThreadPoolExecutor(1, "state files")
        changes = watch(  # `awatch` would load anyio, and hold up the controller's end
            *folders,
            watch_filter=lambda _, path: Path(path) in paths,
            recursive=False,
            step=150,
            stop_event=stop,
            rust_timeout=5000,
            yield_on_timeout=True,  # for what a watch misses: links, and edits before it began
        )
        try:
            while True:
                await asyncio.wrap_future(thread.submit(next, changes, None))
                self.refresh()
                if self.plan.env_files != env_files or home.stat().st_ino != identity:
                    return
        finally:
            stop.set()
            thread.submit(changes.close)
            thread.shutdown(wait=False)

    def _load(self) -> Stack:
        home = self.store.data.path
        if self.stack and is_being_removed(*(home / name for name in self._present)):
            raise LockBusy(home)  # so the last good plan serves, and this is tried again
        if not self.store.data.path.is_dir():
            raise InvalidState(
                f"{self.store.data.path} is gone.", "Restore it, or run: runeya down"
            )
        if KEY in self._present and not (home / KEY).exists() and (home / SERVICES).exists():
            with self.store.folder.locked(writing=True):
                self.store.keyring().provide()
        checked, self._checked = self._checked, {}
        stack = checked.get(self.store.signature()) or self.store.load()
        self._present = [name for name in STATE_FILES if (home / name).exists()]
        if self._backup:
            back_up(home, self._backup)
        return stack

    def _signature(self) -> Hashable:
        stamps = []
        for path in (*self.plan.env_files, *self.plan.git_files):
            with suppress(OSError):
                found = path.stat()
                stamps.append((path, found.st_ino, found.st_size, found.st_mtime_ns))
        return self.store.signature(), tuple(stamps), ProxySettings.load()


def _essence(stack: Stack | None, plan: Plan, problem: str) -> object:
    units = [
        (planned.unit, planned.digest, str(planned.problem)) for planned in plan.units.values()
    ]
    described = stack and (
        (stack.settings, stack.local, stack.environments, stack.projects, stack.agents)
    )
    hostnames = plan.sites, plan.proxy
    return described, units, hostnames, plan.log_settings, plan.secrets, plan.environment, problem
