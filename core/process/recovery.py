"""Finding a stack again after its runtime folder, or a file in it, was deleted.

The daemons are found by their arguments. On SIGCONT each makes its own lock and socket again. That
signal harms no process, whether it is still starting, suspended or of an earlier version.
"""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from ..files import write_atomically
from ..paths import private_folder

if TYPE_CHECKING:
    from .runtime import PidLock, RuntimeDir

_TIMEOUT_SECONDS = 10
_KEEPER_LOCK_SECONDS = 1  # a keeper of an earlier version is usable by its socket alone


def recover(runtime: RuntimeDir, lost: list[Path]) -> None:
    """Restore the `lost` files from their backups, and have the live daemons restore theirs."""
    daemons = _find_daemons(runtime)
    assert runtime.backup
    with suppress(OSError):
        if not daemons and (runtime.backup / runtime.ledger.name).stat().st_mtime < _booted():
            shutil.rmtree(runtime.backup)  # nothing outlives a reboot
    for path in lost:
        with suppress(OSError):
            content = (runtime.backup / path.name).read_bytes()
            write_atomically(private_folder(runtime.path) / path.name, content, sync=False)
    began = time.monotonic()
    while daemons := {
        process: pid_lock
        for process, pid_lock in daemons.items()
        if _is_alive(process)
        and not _is_found(runtime, process, pid_lock, time.monotonic() - began)
    }:
        waited = time.monotonic() - began
        for process, pid_lock in daemons.items():
            with suppress(psutil.Error):
                if waited < _TIMEOUT_SECONDS:
                    process.resume()
                elif process.pid == os.getpid():
                    continue
                elif pid_lock is runtime.keeper:
                    process.terminate()  # it ends its services, so that none runs twice
                else:
                    process.kill()  # it is replaced, and the services stay
        if waited > 2 * _TIMEOUT_SECONDS:
            return
        time.sleep(0.02)


def _booted() -> float:
    return psutil.boot_time() - 1  # it is in whole seconds


def _find_daemons(runtime: RuntimeDir) -> dict[psutil.Process, PidLock]:
    found, folder = {}, str(runtime.path)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError, SystemError):
            match (process := psutil.Process(pid)).cmdline()[1:]:
                case ["-P", "-m", "runeya.controller", _, path] if path == folder:
                    found[process] = runtime.controller
                case ["-P", "-m", "runeya.agent", path, *_] if path == folder:
                    found[process] = runtime.agent
                case ["-I", "-S", script, path, *_] if path == folder:
                    if script.endswith("keeper/__main__.py"):
                        found[process] = runtime.keeper
    return found


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _is_found(
    runtime: RuntimeDir, process: psutil.Process, pid_lock: PidLock, waited: float
) -> bool:
    holder = pid_lock.holder()
    holds_lock = bool(holder and holder.pid == process.pid)
    if pid_lock is runtime.keeper:
        return runtime.keeper_socket.exists() and (holds_lock or waited > _KEEPER_LOCK_SECONDS)
    return holds_lock
