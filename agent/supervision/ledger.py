"""A note on disk of what the keeper started, in case the keeper and the agent die together."""

import asyncio
import json
import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...core.process.runtime import RuntimeDir
from .process_table import Process, ProcessTable, is_alive

_GRACE_SECONDS = 5
_MARK = "keeper-"


class Ledger:
    def __init__(self, runtime: RuntimeDir, table: ProcessTable) -> None:
        self._runtime = runtime
        self._path = runtime.ledger
        self._table = table
        self._epoch = 0
        self._leaders: dict[int, Process] = {}
        self._timer: asyncio.TimerHandle | None = None

    async def open(self, epoch: int) -> None:
        """End whatever an earlier keeper left, then keep the books for this one."""
        with suppress(OSError):
            self._mark(epoch).touch(0o600)
        with suppress(OSError, ValueError, KeyError, TypeError):
            past = json.loads(self._path.read_bytes())
            if past["epoch"] != epoch:
                same_boot = past["boot"] == _boot()
                leaders = [Process(*leader) for leader in past["leaders"]] if same_boot else []
                await self._end_orphans(past["epoch"], leaders)
        for mark in list(self._path.parent.glob(f"{_MARK}*")):
            if (earlier := mark.name.removeprefix(_MARK)).isdecimal() and int(earlier) != epoch:
                await self._end_orphans(int(earlier), ())
                mark.unlink(missing_ok=True)
        self._epoch = epoch
        self._write()

    def add(self, run: int, leader: Process | None) -> None:
        if leader:
            self._leaders[run] = leader
            self._timer = self._timer or asyncio.get_running_loop().call_later(0.1, self._write)

    def remove(self, run: int) -> None:
        self._leaders.pop(run, None)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._write()

    async def close(self) -> None:
        """The keeper is gone for good."""
        self.flush()
        await self._end_orphans(self._epoch, self._leaders.values())
        self._mark(self._epoch).unlink(missing_ok=True)
        self._runtime.remove(self._path)

    def _mark(self, epoch: int) -> Path:
        """An empty file fits on a full disk and can't be garbled, and the tags need no more."""
        return self._path.with_name(f"{_MARK}{epoch}")

    def _write(self) -> None:
        self._timer = None
        books = {"epoch": self._epoch, "boot": _boot(), "leaders": list(self._leaders.values())}
        self._runtime.write(self._path, json.dumps(books).encode())

    async def _end_orphans(self, epoch: int, leaders: Iterable[Process]) -> None:
        began, asked = 0.0, set[Process]()
        known = list(leaders)
        while True:
            snapshot = await self._table.snapshot()
            snapshot.confirm(snapshot.processes)
            roots = [process for process in known if is_alive(process)]
            roots += [each for root in roots for each in snapshot.in_session(root.pid)]
            roots += snapshot.of_keeper(epoch)
            if not (known := list(snapshot.with_descendants(roots).values())):
                return
            began = began or time.monotonic()  # from the first signal, however slow the look was
            waited = time.monotonic() - began
            late = waited > _GRACE_SECONDS
            for process in known if late else set(known) - asked:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(process.pid, signal.SIGKILL if late else signal.SIGTERM)
                    os.kill(process.pid, signal.SIGCONT)
            if waited > 2 * _GRACE_SECONDS:
                return
            asked.update(known)
            await asyncio.sleep(0.02)


def _boot() -> str:
    """Linux counts start times from the boot; elsewhere they are absolute and need no such id."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""
