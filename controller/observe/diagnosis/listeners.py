"""Who listens on this machine's ports, as far as we may look."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import psutil

from ....core.process.listeners import listeners
from ...state.checkouts.stacks import known_stacks
from .evidence import Holder


class Listeners:
    """One look, taken when it is first needed."""

    def __init__(self, services: Mapping[int, str]) -> None:
        self._services = services  # the labels of this stack's, by pid

    def holder(self, port: int) -> Holder | None:
        """Its name only: a stranger's arguments may hold secrets that we can't mask."""
        pids = [pid for each, pid in self._sockets if each == port]
        if not pids:
            return None
        with suppress(psutil.Error, ValueError):
            process = psutil.Process(min(filter(None, pids)))
            line = _ancestry(process)
            service = next(filter(None, map(self._services.get, line)), None)
            return Holder(process.name(), process.pid, service, self._checkout_of(line))
        return Holder()

    def ports_of(self, leader: int) -> list[int]:
        with suppress(psutil.Error):
            tree = {leader, *(each.pid for each in psutil.Process(leader).children(recursive=True))}
            return sorted({port for port, pid in self._sockets if pid in tree})
        return []

    def _checkout_of(self, ancestry: list[int]) -> str | None:
        for stack in known_stacks():
            if (keeper := stack.runtime.keeper.holder()) and keeper.pid in ancestry:
                return str(stack.data.root)
        return None

    @cached_property
    def _sockets(self) -> list[tuple[int, int | None]]:
        return [(each.port, each.pid) for each in listeners()]


def _ancestry(process: psutil.Process) -> list[int]:
    return [process.pid, *(each.pid for each in process.parents())]
