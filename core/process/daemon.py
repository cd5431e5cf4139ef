"""Starting one of our daemons, and the first things that it does."""

import errno
import json
import os
import resource
import socket
import subprocess
import sys
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..errors import RuneyaError, error_from_json
from .forking import run_in_place
from .runtime import PidLock

RUN_MARKER = "RUNEYA_RUN"  # in a service's environment: the id of its run
_LOG_BYTES = 2**20
_RLIMIT_LOCKS = 10  # on Linux, the keeper tags a service's whole tree with this unused limit
SHELLS_FILE_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)[0]  # what services should get


def python_command(module: str) -> list[str]:
    # -P keeps the working directory off the path, where a user's file could shadow a module.
    return [sys.executable, "-P", "-m", module]


def bare_environment() -> dict[str, str]:
    """Just enough to run our own Python code."""
    keep = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH")
    keep += ("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONPYCACHEPREFIX")
    return {key: os.environ[key] for key in keep if key in os.environ}


def launch(
    argv: Sequence[str],
    environment: Mapping[str, str],
    log: Path,
    pass_fds: Sequence[int] = (),
    *,
    fork: bool = False,
) -> subprocess.Popen[bytes]:
    """Start a daemon, detached from the terminal. It answers on stdout with `report_start`.

    With `fork` it keeps a copy of this process's memory, which must have no thread and no secret.
    """
    environment = {key: value for key, value in environment.items() if key != RUN_MARKER}
    if paths := environment.get("PYTHONPATH"):
        absolute = map(os.path.abspath, paths.split(os.pathsep))
        environment["PYTHONPATH"] = os.pathsep.join(absolute)
    log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with log.open("ab") as errors:
        return subprocess.Popen(
            argv,
            env=environment,
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
            pass_fds=pass_fds,
            preexec_fn=partial(run_in_place, argv, environment) if fork else None,
            restore_signals=not fork,
        )


def report_start(error: RuneyaError | None = None) -> None:
    """Tell whoever launched us how the start went, and let go of their pipes."""
    with suppress(OSError):
        os.write(1, json.dumps({"error": error and error.to_json()}).encode() + b"\n")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    os.close(nowhere)


def take_pid_lock(pid_lock: PidLock, timeout: float = 0.2) -> bool:
    """False if another daemon has it. If the disk refuses, this process says so and exits."""
    try:
        return pid_lock.take(timeout)
    except OSError as error:
        problem = f"Can't write {pid_lock.path}: {error.strerror}."
        report_start(RuneyaError(problem, "Make room there, and try again."))
        sys.exit(1)


def keep_pid_lock(pid_lock: PidLock) -> bool:
    """Make a deleted lock and log again. Return False if another daemon has taken the lock."""
    with suppress(OSError):
        if pid_lock.is_deleted():
            if not pid_lock.take():
                return False
            with pid_lock.log.open("ab") as log:
                os.dup2(log.fileno(), 2)
    return True


def check_start(answer: bytes, name: str, log: Path) -> None:
    """Raise what a daemon said through `report_start`."""
    try:
        error = json.loads(answer)["error"]
    except ValueError:
        raise RuneyaError(f"The {name} died while starting.", f"See {log}.") from None
    if error:
        raise error_from_json(error)


def set_up_daemon(log: Path) -> None:
    """Log to a capped file, and leave the tree of a service whose command started us."""
    import logging

    class CappedHandler(logging.StreamHandler):
        def emit(self, record: logging.LogRecord) -> None:
            with suppress(OSError):
                if log.stat().st_size > _LOG_BYTES:
                    log.with_suffix(".log.1").write_bytes(log.read_bytes())
                    os.truncate(log, 0)  # stderr appends to this file, so it can't be renamed
            super().emit(record)

    logging.raiseExceptions = False
    logging.basicConfig(handlers=[CappedHandler()], format="%(asctime)s %(levelname)s %(message)s")
    if sys.platform == "linux":
        _, hard = resource.getrlimit(_RLIMIT_LOCKS)
        resource.setrlimit(_RLIMIT_LOCKS, (hard, hard))


def lift_file_limit() -> None:
    """Every probe in flight takes a descriptor, and a shell often allows only 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else hard  # macOS refuses "unlimited"
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def listen_on_loopback(
    first: int, preferred: int | None = None, reserved: Container[int] = ()
) -> socket.socket:
    """Take `first` or the next free port. Steps of two keep a controller off its agent's ports."""
    others = (port for port in range(first, first + 2000, 2) if port not in reserved)
    for port in filter(None, (preferred, *others)):
        try:
            return socket.create_server(("127.0.0.1", port), backlog=512)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
    raise RuneyaError(f"No port from {first} upwards is free.", "Stop some stacks and try again.")
