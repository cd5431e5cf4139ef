"""Whether the listener that answered a check is the service's own."""

import asyncio
import os
import re
from collections.abc import Collection
from contextlib import suppress

from ...core.process.listeners import Listener, answering, describe_holder, listeners, still_listens
from ..supervision.tree import Tree

# The programs with which container engines publish a container's port.
_ENGINE = re.compile(
    r"docker|com\.docker|vpnkit|rootlesskit|rootlessport|slirp4netns|pasta|conmon|podman|gvproxy"
    r"|limactl|orbstack|container-runtime|wslrelay|ssh\b.*lima",
    re.IGNORECASE,
)
_RECHECK_AFTER = 30  # checks, for a listener that can't be followed by its descriptor


class Ownership:
    """Remembers an accepted listener, so that a steady service costs no look at the machine."""

    def __init__(self, tree: Tree, ports: Collection[int]) -> None:
        self._tree = tree
        self._ports = ports
        self._accepted: dict[tuple[str, int], Listener] = {}
        self._trusted: dict[tuple[str, int], int] = {}  # for so many more checks
        self._refused: dict[tuple[str, int], tuple[Listener, str]] = {}

    async def objection(self, address: str, port: int) -> str | None:
        """Name the stranger that listens at this local address, if one does."""
        key = address, port
        if key in self._accepted and still_listens(self._accepted[key]):
            return None
        if self._trusted.get(key):
            self._trusted[key] -= 1
            return None
        if key in self._refused and still_listens(self._refused[key][0]):
            return self._refused[key][1]
        members = await self._tree.members()
        found = await asyncio.to_thread(_holders, address, port, members)
        if ours := [each for each in found if each.pid in members]:
            self._accepted[key] = ours[0]
            return None
        if not found:  # it has closed since, or the kernel passes the port on to a container
            return None
        # The holder may be a child that was forked after the first look.
        members = await self._tree.members()
        if await asyncio.to_thread(self._acts_for_service, found, members):
            self._accepted[key] = found[0]
            self._trusted[key] = 0 if found[0].pid else _RECHECK_AFTER
            return None
        words = f"port {port} is taken by {describe_holder(found)}, which is not this service"
        self._refused[key] = found[0], words
        return words

    def _acts_for_service(self, found: list[Listener], members: Collection[int]) -> bool:
        import psutil

        pids = [each.pid for each in found if each.pid]
        if not pids:  # another user's: it may be ours under sudo, or an engine's proxy
            if not all(map(_may_inspect, members)):
                return True
            published = ("-host-port", str(found[0].port))
            proxies = (line for line in map(_command, psutil.pids()) if _is_engine(line))
            return any(_is_engine(_command(pid)) for pid in members) or any(
                set(published) <= set(line) or "conmon" in line[0] for line in proxies
            )
        if any(pid in members or pid == os.getpid() for pid in pids):  # an agent forwards ports
            return True
        # So does a controller, but never one that a service on its machine declares.
        forwarded = found[0].port not in self._ports
        commands = map(_command, pids)
        return any(_is_engine(c) or (forwarded and "runeya.controller" in c) for c in commands)


def _holders(address: str, port: int, members: Collection[int]) -> list[Listener]:
    """Look among the service's own processes first, since that is nearly always enough."""
    found = answering(listeners(members), address, port)
    return found if any(each.pid for each in found) else answering(listeners(), address, port)


def _command(pid: int) -> list[str]:
    """Give the process's name, then its arguments."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return [process.name(), *process.cmdline()]
    return [""]


def _is_engine(command: list[str]) -> bool:
    return bool(_ENGINE.match(" ".join(command) if command[0] == "ssh" else command[0]))


def _may_inspect(pid: int) -> bool:
    folder = f"/proc/{pid}/fd"
    return os.access(folder, os.R_OK) or not os.path.exists(folder)
