"""Starting programs without `fork`, whose child can crash on macOS once we have used the network.

Linux needs none of this: `subprocess` uses `vfork` there, which runs no library's fork handler.
"""

import errno
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

# It does what `subprocess` would fork for, and undoes what Python does to signals at its start.
_LAUNCHER = """
import os, signal, sys
_, session, folder, program, *argv = sys.argv
if session: os.setsid()
os.chdir(folder)
for number in (signal.SIGPIPE, signal.SIGXFSZ): signal.signal(number, signal.SIG_DFL)
os.execv(program, argv)
"""


class SpawningPopen(subprocess.Popen[Any]):
    """Asks `subprocess` only for what it does with `posix_spawn`."""

    def __init__(self, args: Sequence[Any], **options: Any) -> None:
        self._child_created = False  # the destructor reads it, even if we raise
        if options.get("shell") or options.get("pass_fds"):
            super().__init__(args, **options)
            return
        session, folder = options.pop("start_new_session", False), options.pop("cwd", None)
        if folder and not os.path.isdir(folder):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), folder)
        name = os.fsdecode(args[0])
        search = os.pathsep.join(os.get_exec_path(options.get("env")))
        found = shutil.which(os.path.join(folder or "", name) if "/" in name else name, path=search)
        if not found:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
        program = os.path.abspath(found)
        if session or folder:
            launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER]
            args = [*launcher, "1" if session else "", folder or ".", program, *args]
            program = sys.executable
        # Python's own descriptors close on exec.
        super().__init__(args, **options | {"executable": program, "close_fds": False})
        while session and self._shares_our_session():  # the caller may signal its group at once
            time.sleep(0.001)

    def _shares_our_session(self) -> bool:
        try:
            return self.poll() is None and os.getsid(self.pid) != self.pid
        except ProcessLookupError:
            return False


def avoid_fork() -> None:
    """Have this process, with asyncio and every library in it, start programs by `posix_spawn`."""
    if sys.platform != "linux":
        subprocess.Popen = SpawningPopen
