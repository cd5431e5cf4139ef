"""Finding, weighing and ending the processes that a measurement started."""

import ctypes
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

LIMIT_SECONDS = 90.0
_SERVICE_PROGRAMS = {"sh", "sleep", "cat"}  # any other descendant belongs to the tool
_PR_SET_CHILD_SUBREAPER = 36


def become_subreaper() -> None:
    """Daemons then stay among our descendants, so none goes uncounted or is left behind."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl")


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants() -> list[psutil.Process]:
    return list(filter(is_alive, psutil.Process().children(recursive=True)))


def tool_processes() -> list[psutil.Process]:
    """Daemons, workers and followers: everything but the services."""
    found = []
    for process in descendants():
        with suppress(psutil.NoSuchProcess):
            found += [] if process.name() in _SERVICE_PROGRAMS else [process]
    return found


def end_descendants() -> None:
    while leftovers := descendants():
        for process in leftovers:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in tool_processes())


def peak_mib() -> float:
    """The sum of each process's highest RSS. Pages that they share count once for each."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in tool_processes())
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def wait(done: Callable[[], object], limit: float = LIMIT_SECONDS) -> bool:
    deadline = time.monotonic() + limit
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def settle() -> None:
    """Until the tool has finished starting, as told by half a second with next to no work."""
    before = -1.0
    for _ in range(60):
        with suppress(psutil.NoSuchProcess):
            if abs(before - (before := cpu_seconds())) < 0.025:
                return
        time.sleep(0.5)
