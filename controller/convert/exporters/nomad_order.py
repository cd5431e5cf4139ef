"""Dependency order in a Nomad group: its three phases, and marker files for the order in each."""

from ....core.protocol.unit import Condition
from .description import Process


class Order:
    def __init__(self, members: list[Process], early: set[str]) -> None:
        """`members` come after those that they need. Those in `early` are to run first."""
        self._by_name = {process.name: process for process in members}
        self._has_services = not all(process.is_task for process in members)
        self._early = set(early)  # with the tasks that services need, and all that those need
        for process in reversed(members):
            for need in process.needs:
                needs_a_task = not process.is_task and self._by_name[need.name].is_task
                if needs_a_task or process.name in self._early:
                    self._early.add(need.name)
        self._awaited = {marker for process in members for marker in self.awaits(process)}

    def hook(self, process: Process) -> str | None:
        if process.name in self._early:
            return "prestart"
        return "poststart" if process.is_task and self._has_services else None

    def awaits(self, process: Process) -> list[str]:
        """The markers that it must see, where the phases alone don't hold it back."""
        markers = []
        for need in process.needs:
            done = need.name in self._early and self._by_name[need.name].is_task
            if not done or process.name in self._early:
                state = "started" if need.condition is Condition.STARTED else "ready"
                markers.append(f"{need.name}.{state}")
        return markers

    def announces(self, process: Process, state: str) -> str | None:
        marker = f"{process.name}.{state}"
        return marker if marker in self._awaited else None
