"""One look at every process on the machine, shared by all who ask at about the same time."""

import asyncio
import os
import sys
import time
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from typing import NamedTuple

from ...core.process.daemon import RUN_MARKER
from ...core.process.suspension import read_proc, read_stat

_LINUX = sys.platform == "linux"
_YOUTH_SECONDS = 1.0
_REUSE_SECONDS = 1.0
_BURST_SECONDS = 0.01
_TICKS, _PAGE_BYTES = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")


class Process(NamedTuple):
    pid: int
    born: float  # with the pid, this identifies a process for good
    parent: int
    group: int
    session: int


class Tags:
    """The run that each process belongs to. Reading that is most of the cost of a snapshot."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, float], tuple[int | None, float, bool]] = {}
        self.settled = True  # reading the same processes again would tell nothing new

    def read(self, processes: Iterable[Process], now: float) -> dict[int, list[Process]]:
        """A young process may be between fork and exec, so it is read again until it is older."""
        before, self._known, marked = self._known, {}, defaultdict(list)
        self.settled = True
        for process in processes:
            run, since, final = before.get(key := (process.pid, process.born), (None, now, False))
            if not final:
                run = _run_of(process.pid)
                final = run is not None or now - since > _YOUTH_SECONDS
                self.settled &= final
            self._known[key] = run, since, final
            if run:
                marked[run].append(process)
        return marked


class Snapshot:
    def __init__(self, ours: frozenset[int], tags: Tags | None = None) -> None:
        self.ours = ours
        self.processes: dict[int, Process] = {}
        self.children: dict[int, dict[int, Process]] = defaultdict(dict)
        self.sessions: dict[int, dict[int, Process]] = defaultdict(dict)
        self._tags = tags or Tags()
        self._runs: dict[int, list[Process]] | None = None
        self._listed: dict[str, object] = {}
        self._fresh: set[int] = set()  # read since the last listing
        self.update()

    def update(self) -> None:
        """List the processes again, and read only those that came or went.

        What is known of the others may be out of date, until `confirm` reads them.
        """
        before, self._listed, self._fresh = self._listed, _listing(), set()
        if not self._tags.settled:
            self._runs = None
        changed = {name for name, _ in before.items() ^ self._listed.items()}
        self.confirm(map(int, filter(str.isdigit, changed)))

    def confirm(self, pids: Iterable[int]) -> bool:
        """Read those that were not read since the listing. Return whether all were as known."""
        todo, same = list(pids), True
        while todo:
            if (pid := todo.pop()) in self._fresh or pid in self.ours:
                continue
            self._fresh.add(pid)
            old, new = self.processes.get(pid), inspect(pid)
            if not new:
                self._listed.pop(str(pid), None)  # so it is read again, if it is listed again
            if old == new:
                continue
            same = False
            if old:
                del self.processes[pid], self.children[old.parent][pid]
                del self.sessions[old.session][pid]
                todo += self.children.get(pid, ())  # if it has ended, they have another parent
            if new:
                self.processes[pid], self._runs = new, None
                self.children[new.parent][pid] = self.sessions[new.session][pid] = new
        return same

    def _by_run(self) -> dict[int, list[Process]]:
        """List processes by the run id that they carry, with some that have ended since."""
        if self._runs is None:
            self._runs = self._tags.read(self.processes.values(), time.monotonic())
        return self._runs

    def tagged(self, run: int, known: Container[int] = ()) -> list[Process]:
        """Those of one run, read afresh: our own daemons shed the tag of whoever started them."""
        found = filter(None, (self.processes.get(each.pid) for each in self._by_run().get(run, ())))
        return [p for p in found if p.pid not in known and _run_of(p.pid) == run]

    def of_keeper(self, epoch: int) -> list[Process]:
        """Those of all the runs that one keeper started."""
        return [each for run in self._by_run() if run >> 32 == epoch for each in self.tagged(run)]

    def in_session(self, session: int) -> Iterable[Process]:
        return self.sessions.get(session, {}).values()

    def with_descendants(self, roots: list[Process]) -> dict[int, Process]:
        found: dict[int, Process] = {}
        while roots:
            process = roots.pop()
            if process.pid not in found:
                found[process.pid] = process
                roots += self.children.get(process.pid, {}).values()
        return found


class ProcessTable:
    def __init__(self) -> None:
        self.keeper_pid = 0  # it carries a run's tag while it spawns, and must never be signalled
        self._next: asyncio.Future[Snapshot] | None = None
        self._last: Snapshot | None = None
        self._rested_at = 0.0
        self._tags = Tags()

    async def snapshot(self) -> Snapshot:
        """A snapshot that is taken after this call. Stopping 500 services takes a few, not 500."""
        if self._next is None:
            loop = asyncio.get_running_loop()
            self._next = loop.create_future()
            loop.call_later(self._rested_at - time.monotonic(), self._take)
        return await asyncio.shield(self._next)

    def _take(self) -> None:
        began, waiting, self._next = time.monotonic(), self._next, None
        assert waiting
        snapshot, self._last = self._last, None
        ours = frozenset({os.getpid(), self.keeper_pid})
        try:
            if snapshot and snapshot.ours == ours:
                snapshot.update()
            else:
                snapshot = Snapshot(ours, self._tags)
                asyncio.get_running_loop().call_later(_REUSE_SECONDS, self._forget)
            waiting.set_result(snapshot)
            self._last = snapshot
        except OSError as error:
            waiting.set_exception(error)
        # Never more than half of our time, though a few quick looks may follow one another.
        took = time.monotonic() - began
        self._rested_at = max(self._rested_at, began - _BURST_SECONDS) + 2 * took

    def _forget(self) -> None:
        self._last = None


def inspect(pid: int) -> Process | None:
    """The live process with this pid. A zombie is not one."""
    return _inspect_proc(pid) if _LINUX else _inspect_portably(pid)


def is_alive(process: Process) -> bool:
    current = inspect(process.pid)
    return current is not None and current.born == process.born


def consumption(pid: int) -> tuple[float, int]:
    """CPU seconds, with those of the children that it has reaped, and resident bytes."""
    if _LINUX:
        if len(fields := read_stat(pid).split(None, 22)) < 23:
            return 0, 0
        return sum(map(int, fields[11:15])) / _TICKS, int(fields[21]) * _PAGE_BYTES
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(process.cpu_times()[:4]), process.memory_info().rss
    return 0, 0


def program_of(pid: int) -> str:
    """Give the process's name, which on Linux is cut to 15 bytes."""
    if _LINUX:
        return read_proc(pid, "comm").decode(errors="replace").strip()
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).name()
    return ""


def _listing() -> dict[str, object]:
    """Give each pid with a mark that changes when the pid passes to another process."""
    if _LINUX:
        with os.scandir("/proc") as entries:
            return {entry.name: entry.inode() for entry in entries}
    import psutil

    mark = object()  # there is none here, so every process counts as new
    return dict.fromkeys(map(str, psutil.pids()), mark)


def _inspect_proc(pid: int) -> Process | None:
    fields = read_stat(pid).split(None, 20)
    # A main thread that has exited shows as a zombie while the other threads run on.
    if len(fields) < 20 or (fields[0] in b"ZX" and int(fields[17]) <= 1):
        return None
    return Process(pid, int(fields[19]), int(fields[1]), int(fields[2]), int(fields[3]))


def _inspect_portably(pid: int) -> Process | None:
    import psutil

    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if pid and process.status() != psutil.STATUS_ZOMBIE:
            # The public `create_time()` shifts when the clock is corrected. This is the kernel's
            # own value, by which psutil itself tells processes apart.
            born = process._proc.create_time(monotonic=True)  # pyright: ignore
            return Process(pid, born, process.ppid(), os.getpgid(pid), os.getsid(pid))
    return None


def _run_of(pid: int) -> int | None:
    if _LINUX:
        limit = read_proc(pid, "limits").partition(b"Max file locks")[2].split(None, 2)
        if limit and limit[0].isdigit() and int(limit[0]) >> 32:
            return int(limit[0])
        entries = b"\0" + read_proc(pid, "environ", 2**18)
        marker = entries.partition(f"\0{RUN_MARKER}=".encode())[2].partition(b"\0")[0]
    else:
        import psutil

        marker = b""
        with suppress(psutil.Error, OSError, SystemError):  # the last is psutil 7.2's, on macOS
            marker = psutil.Process(pid).environ().get(RUN_MARKER, "").encode()
    return int(marker) if marker.isdigit() and len(marker) < 20 else None
