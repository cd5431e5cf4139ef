"""Starting a child, and making sure that none outlives the keeper."""

import fcntl
import os
import resource
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress

from .protocol import RLIMIT_LOCKS

_PR_SET_CHILD_SUBREAPER = 36
# Long-lived descriptors sit above this, so the low ones that a spawn needs are always free.
_PARKING = 128
_INHERITED_FILE_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)


def prepare() -> None:
    # Under nohup or `&`, some signals start out ignored, and every service would inherit that.
    for number in signal.valid_signals():
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    _raise_file_limit()
    if sys.platform == "linux":  # elsewhere init adopts orphans, and the marker finds them
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def spawn(
    run: int, argv: list[str], cwd: str, env: dict[str, str], tty: bool
) -> tuple[int, int, list[int]]:
    """Start a session. Returns its pid, then our ends: stdin, and the outputs."""
    ours: list[int] = []
    theirs: list[int] = []
    try:
        if tty:
            master, slave = os.openpty()
            theirs.append(slave)
            resize(master, 40, 120)
            ours += [_park(os.dup(master)), _park(master)]
        else:
            for index in range(3):
                read, write = os.pipe()
                theirs.append(write if index else read)
                ours.append(_park(read if index else write))
        stdin, stdout, stderr = theirs * 3 if tty else theirs
        _set_child_limits(run)
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            close_fds=False,  # all of ours close on exec already
            start_new_session=True,
            preexec_fn=_take_terminal if tty else None,
        )
    except BaseException:
        theirs += ours
        raise
    finally:
        _tag(resource.RLIM_INFINITY)
        _raise_file_limit()
        for descriptor in theirs:
            os.close(descriptor)
    child.returncode = 0  # the keeper reaps for itself, so Popen must not try
    return child.pid, ours[0], ours[1:]


def resize(terminal: int, rows: int, columns: int) -> None:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def widen_pipe(descriptor: int) -> None:
    """Fewer, larger reads for a flood. Only then, since a user's pipes share a quota."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 2**20)


def sweep(groups: list[int], grace: float) -> None:
    """End every remaining child, including the orphans that each death hands to us."""
    kill_at, asked = time.monotonic() + grace, set[int]()
    with suppress(ChildProcessError):
        while time.monotonic() < kill_at + 5:
            late, alive = time.monotonic() >= kill_at, {*groups, *_groups_of_children()}
            for group in alive if late else alive - asked:
                with suppress(OSError):
                    os.killpg(group, signal.SIGKILL if late else signal.SIGTERM)
                    os.killpg(group, signal.SIGCONT)
            asked |= alive
            time.sleep(0.005 if late else 0.02)
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                groups = [group for group in groups if group != pid]


def _groups_of_children() -> set[int]:
    """None of them is ours or a stranger's: every child began in a session of its own."""
    found = set()
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            if int(fields[1]) == os.getpid():
                found.add(int(fields[2]))
    return found


def _park(descriptor: int) -> int:
    try:
        parked = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _PARKING)
    finally:
        os.close(descriptor)
    os.set_blocking(parked, False)
    return parked


def _set_child_limits(run: int) -> None:
    """Set on ourselves for the length of a spawn: a `preexec_fn` would be ten times slower."""
    _tag(run)
    resource.setrlimit(resource.RLIMIT_NOFILE, _INHERITED_FILE_LIMIT)


def _tag(value: int) -> None:
    if sys.platform == "linux":
        with suppress(ValueError, OSError):  # a hard limit is set: the other signs must do
            resource.setrlimit(RLIMIT_LOCKS, (value, resource.RLIM_INFINITY))


def _raise_file_limit() -> None:
    soft, hard = _INHERITED_FILE_LIMIT
    wanted = 10_240 if hard == resource.RLIM_INFINITY else hard  # macOS refuses "unlimited"
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
