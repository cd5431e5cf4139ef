"""Telling a daemon that a signal has suspended from one that is only slow."""

import os
import select
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

LOOK_SECONDS = 2.0


def read_proc(pid: int, name: str, most: int = 2048) -> bytes:
    """Read a file of /proc/PID, which is empty if the process is gone or is not ours."""
    try:
        descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
        try:
            return os.read(descriptor, most)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return b""


def read_stat(pid: int) -> bytes:
    """Read the fields after the program's name, which may hold any character."""
    return read_proc(pid, "stat").rpartition(b")")[2]


def is_suspended(pid: int) -> bool:
    """A process that a debugger holds is not."""
    if sys.platform == "linux":
        with suppress(OSError):
            return read_stat(pid).startswith(b" T")
        return False
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def wake(pids: Iterable[int], is_ours: Callable[[list[str], int], bool]) -> None:
    """Those that are suspended, and ours by their arguments and their parent."""
    for pid in filter(is_suspended, pids):
        import psutil

        with suppress(psutil.Error, SystemError):
            if is_ours((process := psutil.Process(pid)).cmdline(), process.ppid()):
                process.resume()


def read_answer(pipe: IO[bytes], group: int) -> bytes:
    """The line with which a new daemon reports. If it is suspended meanwhile, it is woken."""
    waiting = select.poll()
    waiting.register(pipe, select.POLLIN)
    while not waiting.poll(LOOK_SECONDS * 1000):
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(group, signal.SIGCONT)
    return pipe.readline()


class SuspensionWatchdog:
    """Kills a daemon that is suspended at several looks in a row.

    It counts looks and not seconds, so a machine that slept does not make a daemon look frozen.
    """

    def __init__(self, looks: int) -> None:
        self._looks = looks
        self._pid = self._seen = 0

    def look(self, pid: int) -> None:
        """The pid must be a child's, or have just been read from a pid lock."""
        earlier = self._seen if pid == self._pid else 0
        self._pid, self._seen = pid, earlier + 1 if pid and is_suspended(pid) else 0
        if self._seen >= self._looks:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
