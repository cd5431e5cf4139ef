"""The portable path on Linux, with what macOS is known to do differently. This is no real Mac."""

import errno
import itertools
import os
from pathlib import Path

import psutil
import pytest

from runeya.agent.keeper import client
from runeya.agent.supervision import process_table

on_both = pytest.mark.parametrize("system", ["native", "macos"], indirect=True)
_APPLES_PROGRAMS = {"sh", "dash", "bash", "sleep"}
_KEEPER = """
import errno, runpy, selectors, socket, subprocess, sys
def refuse(*_): raise OSError(errno.EINVAL, "Invalid argument")
socket.socket.setsockopt = refuse
sys.platform, sys.argv = "darwin", sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def imitate(monkeypatch):
    """Apply to the agent in this process, and to the keepers that it starts."""
    create_time, environ = psutil.Process.create_time, psutil.Process.environ
    killpg, launch, corrections = os.killpg, client.launch, itertools.count()

    def hidden_environ(process):
        if process.name() in _APPLES_PROGRAMS:
            return {}
        if process.pid == os.getpid() or process.pid == 1:
            raise SystemError("proc_environ returned a result with an exception set")
        return environ(process)

    def strict_killpg(group, number):
        try:
            killpg(group, number)
        except ProcessLookupError:
            raise PermissionError(errno.EPERM, "Operation not permitted") from None

    def launch_keeper(argv, *rest):
        assert Path(argv[3]).parent.name == "keeper"
        return launch([*argv[:3], "-c", _KEEPER, *argv[3:]], *rest)

    monkeypatch.setattr(process_table, "_LINUX", False)
    monkeypatch.setattr(psutil.Process, "create_time", lambda p: create_time(p) + next(corrections))
    monkeypatch.setattr(psutil.Process, "environ", hidden_environ)
    monkeypatch.setattr(os, "killpg", strict_killpg)
    monkeypatch.setattr(client, "launch", launch_keeper)
