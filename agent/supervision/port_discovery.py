"""Finding the ports that each service's tree listens on."""

import asyncio
from collections.abc import Callable, Mapping

from ...core.concurrency import within
from ...core.process.listeners import Listener, listeners, listening_sockets, still_listens
from ...core.protocol.spec import Kind
from ...core.protocol.status import ListeningPort, may_serve_http
from .lifecycle import Phase
from .process_table import ProcessTable, program_of
from .supervisor import Supervisor
from .tree import Tree

# After a start. Whatever begins to listen later is found when somebody asks for the status.
_PAUSES = (0.3, 0.4, 0.5, 1, 2, 4, 8, 16)
_START_SECONDS = 0.002  # of one service


class PortDiscovery:
    def __init__(
        self,
        supervisors: Mapping[str, Supervisor],
        table: ProcessTable,
        tasks: asyncio.TaskGroup,
        changed: Callable[[str], None],
    ) -> None:
        self._supervisors = supervisors
        self._table = table
        self._tasks = tasks
        self._changed = changed
        self._runs: dict[str, int] = {}  # the run that each one's findings are of
        self._found: dict[str, dict[Listener, ListeningPort]] = {}
        self._sockets: dict[str, list[frozenset[int] | None]] = {}  # at each one's last two looks
        self._started = asyncio.Event()
        self._following: asyncio.Task[None] | None = None

    def ports_of(self, key: str) -> tuple[ListeningPort, ...]:
        found = self._found.get(key, {}).values()
        return tuple(sorted(set(found), key=lambda each: (each.port, each.host)))

    def follow(self, key: str) -> None:
        """Note a change of state. A new run is looked at a few times, ever more rarely."""
        supervisor = self._supervisors.get(key)
        run = supervisor.record.run if supervisor and _is_serving(supervisor) else None
        if run == self._runs.get(key):
            return
        self._found.pop(key, None)
        self._runs.pop(key, None)
        self._sockets.pop(key, None)
        if run:
            self._runs[key] = run
            self._started.set()
            if not self._following or self._following.done():
                self._following = self._tasks.create_task(self._look_until_settled())

    def close(self) -> None:
        if self._following:
            self._following.cancel()

    async def look(self) -> None:
        """Look at the trees that have not settled, in one pass over the machine's sockets."""
        if not self._unsettled():
            return
        sockets = await asyncio.to_thread(listening_sockets)  # first, so that no holder is missed
        if not (unsettled := [key for key in self._unsettled() if self._may_differ(key, sockets)]):
            return
        snapshot = await self._table.snapshot()
        trees = {key: tree for key in unsettled if (tree := self._tree_of(key))}
        owners = {pid: key for key, tree in trees.items() for pid in tree.members_in(snapshot)}
        found: dict[str, dict[Listener, ListeningPort]] = {key: {} for key in trees}
        for each in await asyncio.to_thread(listeners, owners):
            if each.pid:
                port = ListeningPort(each.port, str(each.host), program_of(each.pid))
                found[owners[each.pid]][each] = port
        for key, tree in trees.items():
            if tree is self._tree_of(key):
                self._sockets[key] = [*self._sockets.get(key, [])[-1:], sockets]
                if found[key] != self._found.get(key, {}):
                    self._found[key] = found[key]
                    self._changed(key)

    def _may_differ(self, key: str, sockets: frozenset[int] | None) -> bool:
        """Tell whether to look again. A holder that forks and exits can slip through one look."""
        if sockets is None or self._sockets.get(key) != [sockets, sockets]:
            return True
        return not all(map(still_listens, self._found.get(key, ())))

    def _tree_of(self, key: str) -> Tree | None:
        return self._supervisors[key].tree if key in self._runs else None

    def _unsettled(self) -> list[str]:
        return [key for key in self._runs if not self._has_settled(key)]

    def _has_settled(self, key: str) -> bool:
        supervisor, found = self._supervisors[key], self._found.get(key, {})
        declared = supervisor.current.spec.ports
        serves = any(each.port in declared or may_serve_http(each.port) for each in found)
        return supervisor.state.ready and serves and all(map(still_listens, found))

    async def _look_until_settled(self) -> None:
        while self._started.is_set():
            self._started.clear()
            for pause in _PAUSES:
                if await within(pause, self._started.wait()):
                    # Others are likely to start too, and a look at many would hold them up.
                    await asyncio.sleep(_PAUSES[0] + len(self._supervisors) * _START_SECONDS)
                await self.look()
                if self._started.is_set() or not self._unsettled():
                    break


def _is_serving(supervisor: Supervisor) -> bool:
    return supervisor.state.phase is Phase.RUNNING and supervisor.current.spec.kind is Kind.SERVICE
