"""Each case measures Runeya and its yardstick in turn, on the same two hosts."""

import json
import os
import random
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from . import flood, remote_peer
from .processes import settle, wait
from .remote_hosts import FAR, Far, await_port
from .remote_peer import BULK_BYTES, DOWNLOAD, ECHO, PORT, UPLOAD, drain, pour
from .tools import Runeya
from .workload import LAST_LINE, Workload

Pairs = dict[str, tuple[float, float]]  # by figure: Runeya's, and the yardstick's

FILES = 10_000
_SSH_PORT = 7001
_SAVES = 20


class Checkout(Runeya):
    """Paired with the far agent, whose workdir is `workdir`."""

    def __init__(self, folder: Path, far: Far) -> None:
        super().__init__(folder / "root")
        self.workdir, self.console = folder / "workdir", folder / "console"
        self.env |= {"HOME": str(folder), "RUNEYA_RUNTIME_DIR": str(folder / "run")}
        self.workdir.mkdir()
        (self.home / ".runeya").mkdir(parents=True)
        pairing = ("far", f"https://{FAR}:9546", "--workdir", str(self.workdir))
        self.run("runeya", "agent", "add", *pairing, stdin=far.passphrase)

    def up(self, *services: dict[str, Any]) -> None:
        rows = [{"agentId": "far", "shell": True, "readyAfterMs": 0} | each for each in services]
        (self.home / ".runeya" / "services.json").write_text(json.dumps(rows))
        self.run("runeya", "up", "-d")
        settle()


def ports(checkout: Checkout, far: Far, _: Workload) -> Pairs:
    command = shlex.join([sys.executable, "-I", remote_peer.__file__])
    check = {"type": "tcp", "interval": 600_000}
    checkout.up({"name": "peer", "command": command, "ports": [PORT], "healthCheck": check})
    tunnel = checkout.spawn([*far.ssh, "-N", "-L", f"{_SSH_PORT}:127.0.0.1:{PORT}", "far"])
    try:
        await_port("127.0.0.1", _SSH_PORT)
        measures = {"down": _download, "up": _upload, "trip": _round_trip, "connect": _connect}
        return {key: (measure(PORT), measure(_SSH_PORT)) for key, measure in measures.items()}
    finally:
        tunnel.kill()
        tunnel.wait()


def sync(checkout: Checkout, far: Far, _: Workload) -> Pairs:
    dice, root = random.Random(0), checkout.home
    for number in range(FILES):
        path = root / f"src/{number // 500}/{number // 20}/{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dice.randbytes(min(int(dice.lognormvariate(8, 1)), 2**18)))
    idle = {"name": "idle", "command": "exec sleep 1000"}
    checkout.up(idle, idle | {"name": "synced", "sync": True, "autostart": False})
    os.sync()
    ours = _timed(lambda: checkout.run("runeya", "start", "synced"))
    os.sync()
    copy = f"far:{checkout.workdir.with_name('rsynced')}/"
    theirs = _timed(lambda: checkout.run("rsync", "-a", "-e", shlex.join(far.ssh), "src", copy))
    checkout.run("diff", "-r", "src", str(checkout.workdir / "src"))

    def save(number: int) -> float:
        name, text = f"src/0/0/{number}.txt", b"saved"
        time.sleep(0.05)
        return _timed(
            lambda: (
                (root / name).write_bytes(text)
                and wait(lambda: (checkout.workdir / name).read_bytes() == text)
            )
        )

    delays = [save(number) for number in range(_SAVES)]
    return {"first": (ours, theirs), "save": (max(delays), 1.0)}


def logs(checkout: Checkout, _: Far, work: Workload) -> Pairs:
    gate = checkout.home / "gate"
    os.mkfifo(gate)
    pouring = f"read _ < {shlex.quote(str(gate))}; cat {shlex.quote(str(work.path))}"
    service = {"command": f"{pouring}; echo {LAST_LINE}; exec sleep 1000"}

    def follow(agent: str) -> float:
        checkout.up(service | {"name": agent, "agentId": agent})
        followed = checkout.workdir / agent
        with followed.open("wb") as output:
            follower = checkout.spawn(["runeya", "logs", agent, "-f", "--plain", "-n", "0"], output)
        time.sleep(1)
        settle()
        os.sync()
        seconds = _timed(
            lambda: gate.write_text("\n") and wait(lambda: flood.has_last_line([followed]))
        )
        follower.kill()
        follower.wait()
        with followed.open("r+b") as file:
            file.truncate(followed.stat().st_size - len(LAST_LINE) - 1)
        subprocess.run(["cmp", followed, work.path], check=True, stdout=sys.stderr)
        return seconds

    return {"flood": (follow("far"), follow("local"))}


def _timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    if work() is False:
        raise TimeoutError("A measurement did not finish.")
    return time.monotonic() - began


def _dial(port: int, request: bytes) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", port), 60)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.sendall(request)
    return client


def _download(port: int) -> float:
    with _dial(port, DOWNLOAD) as client:
        return BULK_BYTES / 2**20 / _timed(lambda: drain(client) == BULK_BYTES)


def _upload(port: int) -> float:
    with _dial(port, UPLOAD) as client:
        seconds = _timed(lambda: pour(client) or int(client.recv(20)) == BULK_BYTES)
    return BULK_BYTES / 2**20 / seconds


def _round_trip(port: int) -> float:
    with _dial(port, ECHO) as client:
        client.recv(1)
        trips = [_timed(lambda: client.send(ECHO) and client.recv(1) == ECHO) for _ in range(2000)]
    return median(trips) * 1000


def _connect(port: int) -> float:
    def first_answer() -> bool:
        with _dial(port, ECHO) as client:
            return client.recv(1) == ECHO

    return median(_timed(first_answer) for _ in range(100)) * 1000
