"""The logs of some units, wherever they run: straight from the store while all are local."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...controller.plan.former_logs import former_hosts
from ...core.errors import RuneyaError
from ...core.logs.chunk import LogChunk
from ...core.logs.query import LogQuery
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ...parsers.search.reader import LogReader
from .connection import Client
from .names import applied_hosts

if TYPE_CHECKING:
    from .remote_logs import RelayedLogs


class StackReader:
    def __init__(
        self, client: Client, units: Sequence[Unit], query: LogQuery, warn: Callable[[str], None]
    ) -> None:
        self._client = client
        self._query = query
        self._warn = warn
        self._units = {unit.id: unit for unit in units}
        self._hosts = self._locate()
        self._told: set[str] = set()
        self._starter = Client(client.data, may_start=True)
        self._absent: dict[str, str] = {}
        if self.is_remote and not client.runtime.is_live():
            self._lease_controller()
        self._reader = self._open(query)

    def __enter__(self) -> "StackReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        if self._starter.started_stack and not self._absent:
            from .idle_shutdown import leave_nothing_idle

            leave_nothing_idle(self._starter)

    @property
    def is_remote(self) -> bool:
        return not self._absent and any(host != LOCAL_AGENT for host in self._hosts.values())

    @property
    def more(self) -> bool:
        return self._reader.more

    @property
    def missed(self) -> list[Unit]:
        """The units whose agent is out of reach."""
        away = (self._units[key] for key, host in self._hosts.items() if host in self._told)
        return [unit for unit in away if not unit.id.endswith(f"@{unit.agent}")]  # not former logs

    def history(self) -> Iterator[LogChunk]:
        reader = self._reader
        is_local = isinstance(reader, LogReader)
        yield from reader.history(may_fork=True) if is_local else reader.history()
        self._tell_of_agents()

    def news(self, timeout: float) -> Iterator[LogChunk]:
        yield from self._reader.news(timeout)
        self._tell_of_agents()

    def add(self, units: Sequence[Unit]) -> None:
        """Follow these too. One that has moved to another agent is read from that one's log."""
        self._units |= {unit.id: unit for unit in units}
        before, self._hosts = self._hosts, self._locate()
        moved = {key for key, host in self._hosts.items() if before.get(key, host) != host}
        if moved or self.is_remote == isinstance(self._reader, LogReader):
            cursors = {key: seq for key, seq in self._reader.cursors.items() if key not in moved}
            self._reader.close()
            self._reader = self._open(replace(self._query, start=cursors))
        self._reader.add(self._units)

    def _lease_controller(self) -> None:
        """Only a controller talks to other machines. One is started for as long as we read."""
        try:
            self._starter.address()
        except RuneyaError as error:
            self._absent = dict.fromkeys(set(self._hosts.values()) - {LOCAL_AGENT}, str(error))

    def _locate(self) -> dict[str, str]:
        applied = former_hosts(self._client.data) | applied_hosts(self._client.data)
        return {key: applied.get(key, LOCAL_AGENT) for key in self._units}  # never run: no log

    def _open(self, query: LogQuery) -> "LogReader | RelayedLogs":
        query = replace(query, owners=tuple(self._units))
        if not self.is_remote:
            return LogReader(self._client.data.logs, query)
        from .remote_logs import RelayedLogs

        return RelayedLogs(self._client, query)

    def _tell_of_agents(self) -> None:
        unreachable = (
            self._absent if isinstance(self._reader, LogReader) else self._reader.unreachable
        )
        for agent in unreachable.keys() - self._told:
            names = ", ".join(
                self._units[k].label for k, host in self._hosts.items() if host == agent
            )
            self._warn(
                f"The logs of {names} are on '{agent}', which is out of reach. {unreachable[agent]}"
            )
        self._told = set(unreachable)
