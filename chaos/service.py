"""The program behind every service of a campaign: `service.py NAME TRUTH`.

It writes numbered lines, and keeps its own account of them in the folder TRUTH.
"""

import fcntl
import os
import signal
import socket
import sys
import time
from contextlib import suppress

_PAUSE_SECONDS = 0.1


def main(name: str, truth: str) -> None:
    run = f"{time.monotonic_ns()}.{os.getpid()}"
    _claim_name(name, truth, run)
    account = os.open(f"{truth}/{name}.{run}.run", os.O_WRONLY | os.O_CREAT)
    for escapes in (False, True):
        _beget(f"descendant {name} {run}", escapes)
    with socket.socket() as listener:
        if port := os.environ.get("PORT"):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                listener.bind(("127.0.0.1", int(port)))
            except OSError:  # with no traceback, since every line of the log is accounted for
                sys.exit(1)
            listener.listen(4096)
        _write_lines(run, account)


def _claim_name(name: str, truth: str, run: str) -> None:
    """The whole tree holds this lock, so even an instant of overlap between two runs shows."""
    lock = os.open(f"{truth}/{name}.lock", os.O_WRONLY | os.O_CREAT)
    os.set_inheritable(lock, True)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(os.open(f"{truth}/{name}.{run}.overlap", os.O_CREAT))


def _beget(title: str, escapes: bool) -> None:
    """A child in a session of its own. To escape, it also forks again and drops its variables."""
    if child := os.fork():
        if escapes:
            os.waitpid(child, 0)
        return
    os.setsid()
    if escapes and os.fork():
        os._exit(0)
    os.execve("/bin/sleep", [title, "86400"], {} if escapes else os.environ)


def _write_lines(run: str, account: int) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    secrets = " ".join(os.environ.get(key, "-") for key in ("SHARED_SECRET", "OWN_SECRET"))
    count, ending = 0, False
    while True:
        with suppress(BrokenPipeError):  # like many programs, it outlives its reader
            os.write(1, f"line {run} {count + 1} {secrets}\n".encode())
            count += 1
            os.pwrite(account, b"%12d" % count, 0)
        if ending:  # one line after the signal, which must be stored too
            return
        time.sleep(_PAUSE_SECONDS)  # Python's `sigtimedwait` reports a signal after a suspension
        ending = signal.SIGTERM in signal.sigpending()


if __name__ == "__main__":
    main(*sys.argv[1:])
