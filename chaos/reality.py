"""What is so, by /proc and by the services' own accounts. Nothing here asks Runeya."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import psutil

from .site import Side


class Role(StrEnum):
    CONTROLLER = "controller"
    AGENT = "agent"
    KEEPER = "keeper"
    WORKER = "parser worker"
    LAUNCHER = "launcher"
    PROXY = "proxy"
    SERVICE = "service"
    DESCENDANT = "descendant"
    OTHER = "process"


_SIGNS = {
    "runeya.controller": Role.CONTROLLER,
    "runeya.controller.proxy": Role.PROXY,
    "runeya.agent": Role.AGENT,
    "runeya.agent.served": Role.AGENT,
    "runeya.agent.server.launcher": Role.LAUNCHER,
    "keeper/__main__.py": Role.KEEPER,
    "sandbox/worker_main.py": Role.WORKER,
    "chaos/service.py": Role.SERVICE,
}


@dataclass(frozen=True)
class Sighting:
    pid: int
    side: Side
    role: Role
    name: str = ""  # of its service, or else its command line
    leader: int = 0  # the pid that its service's run began with
    frozen: bool = False
    # It knows the start time, and refuses to signal a later owner of the pid.
    process: psutil.Process | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.side, self.role, self.name, f"(pid {self.pid})")))


@dataclass(frozen=True)
class Run:
    id: str
    lines: int  # that it knows it wrote; a kill can come between a line and its count


def look() -> list[Sighting]:
    """Every live process of this pid namespace but the campaign's own, oldest first."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if pid not in (1, os.getpid()) and (argv := process.cmdline()) and argv != ["cat"]:
                found.append(_sight(process, argv))
    return found


def _sight(process: psutil.Process, argv: list[str]) -> Sighting:
    here = os.readlink(f"/proc/{process.pid}/ns/net") == os.readlink("/proc/self/ns/net")
    signs = (role for sign, role in _SIGNS.items() for word in argv if word.endswith(sign))
    role, name, leader = next(signs, Role.OTHER), "", 0
    if role is Role.SERVICE:
        name, leader = argv[-2], process.pid
    elif argv[0].startswith("descendant "):
        role, name, leader = Role.DESCENDANT, argv[0].split()[1], int(argv[0].rpartition(".")[2])
    elif role is Role.OTHER:
        name = " ".join(argv)
    frozen = process.status() == psutil.STATUS_STOPPED
    side = Side.LOCAL if here else Side.REMOTE
    return Sighting(process.pid, side, role, name, leader, frozen, process)


def runs_of(truth: Path, service: str) -> list[Run]:
    """Oldest first."""
    paths = sorted(truth.glob(f"{service}.*.run"), key=lambda path: int(path.name.split(".")[1]))
    return [Run(path.stem.partition(".")[2], int(path.read_bytes() or 0)) for path in paths]
