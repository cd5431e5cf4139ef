"""A ProxyCommand as OpenSSH runs it. asyncssh would use no shell, and take its stderr for data."""

import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def open_proxy(command: str) -> Iterator[socket.socket]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            argv, end = ["/bin/sh", "-c", f"exec {command}"], theirs.fileno()
            process = subprocess.Popen(argv, stdin=end, stdout=end, start_new_session=True)
        try:
            yield ours
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
