import itertools
import os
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

WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 12
# Above the "auto" ports and Linux's ephemeral ones, with 350 for each of up to twelve workers.
_FIRST_PORT = 61000 + 350 * WORKER
_OWN_PORTS = itertools.cycle(
    random.SystemRandom().sample(range(_FIRST_PORT, _FIRST_PORT + 350), 350)
)


def require(program, *also_in):
    """The program's path. The test skips, naming it, where it is missing."""
    folders = [folder for pattern in also_in for folder in sorted(glob(pattern), reverse=True)]
    found = (shutil.which(program, path=folder) for folder in [None, *folders])
    return next(filter(None, found), None) or pytest.skip(f"needs {program}")


def require_installed(program):
    """The copy that .ci/tools installs, and never one that the machine already has."""
    found = [*TOOLS.glob(f"*/bin/{program}"), *TOOLS.glob(f"*/node_modules/.bin/{program}")]
    return str(found[0]) if found else pytest.skip(f"needs {program}: run .ci/tools")


def require_model():
    """The folder of the sentence model that .ci/tools downloads."""
    if not (TOOLS / "model/onnx/model_quantized.onnx").exists():
        pytest.skip("needs Xenova/all-MiniLM-L6-v2: run .ci/tools")
    return TOOLS / "model"


def free_port():
    """Return a port that no outgoing connection, other worker or recent call will take."""
    while True:
        port = next(_OWN_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
