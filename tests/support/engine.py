"""A container engine for tests: the real one under `make test-containers`, and else a stand-in."""

import http.client
import json
import os
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from .programs import PYTHON
from .waiting import until

IS_REAL = "ENGINE_FOLDER" in os.environ
_STAND_IN = Path(__file__).with_name("engine_stand_in.py")


def listen_on(port):
    """A container's command that serves HTTP."""
    return f"httpd -f -p {port}" if IS_REAL else f"{PYTHON} -S -m http.server -b 127.0.0.1 {port}"


class Engine:
    def __init__(self, path, env):
        self.path, self.env = str(path), {"DOCKER_HOST": f"unix://{path}", **env}

    def get(self, path):
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(self.path)
            connection.request("GET", path)
            return json.load(connection.getresponse())

    def containers(self):
        return [self.get(f"/containers/{c['Id']}/json") for c in self.get("/containers/json?all=1")]

    def remains(self):
        networks = {each["Name"] for each in self.get("/networks")} - {"bridge", "host", "none"}
        return [*(each["Name"] for each in self.containers()), *networks]


@contextmanager
def running_engine(folder):
    if IS_REAL:
        yield Engine(Path(os.environ["ENGINE_FOLDER"], "docker.sock"), {})
        return
    path, program = folder / "engine.sock", folder / "bin/docker"
    program.parent.mkdir()
    compose = _STAND_IN.with_name("compose_stand_in.py")
    program.write_text(f'#!/bin/sh\nexec {PYTHON} {compose} "$@"\n')
    program.chmod(0o755)
    with subprocess.Popen([sys.executable, _STAND_IN, path], cwd=folder) as server:
        try:
            until((folder / "listening").exists)
            yield Engine(path, {"PATH": f"{program.parent}:{os.environ['PATH']}"})
        finally:
            server.terminate()
