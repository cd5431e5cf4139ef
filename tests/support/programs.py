import random
import shlex
import shutil
import socket
import sys
from contextlib import suppress
from glob import glob
from pathlib import Path

import psutil
import pytest

PYTHON = shlex.quote(sys.executable)
TOOLS = Path(__file__).parents[2] / ".tools"


def require(program, *also_in):
    """The program's path. The test skips, naming it, where it is missing."""
    folders = [folder for pattern in also_in for folder in sorted(glob(pattern), reverse=True)]
    found = (shutil.which(program, path=folder) for folder in [None, *folders])
    return next(filter(None, found), None) or pytest.skip(f"needs {program}")


def require_installed(program):
    """The copy that .ci/tools installs, and never one that the machine already has."""
    found = [*TOOLS.glob(f"*/bin/{program}"), *TOOLS.glob(f"*/node_modules/.bin/{program}")]
    return str(found[0]) if found else pytest.skip(f"needs {program}: run .ci/tools")


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it meanwhile."""
    while True:
        port = random.SystemRandom().randrange(20000, 32000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
