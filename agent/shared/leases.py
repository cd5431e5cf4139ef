"""Who uses each shared service, and so when it starts and stops. It does no I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...core.protocol.control import Command
from ...core.protocol.sharing import SharedRequest
from ...core.protocol.status import ProcessStatus, Status
from ...core.protocol.wire import Wire

Processes = Mapping[str, ProcessStatus]


@dataclass(frozen=True, slots=True)
class Lease(Wire):
    number: int  # of the user's last command
    held: bool


@dataclass(slots=True)
class Leases(Wire):
    """It is stored for the next agent, and so holds no spec."""

    by_user: dict[str, dict[str, Lease]] = field(default_factory=dict)
    defined_in: dict[str, str] = field(default_factory=dict)
    number: int = 0  # of our own last command

    def users_of(self, unit_id: str) -> list[str]:
        leases = self.by_user.items()
        return [user for user, own in leases if unit_id in own and own[unit_id].held]

    def is_any_held(self) -> bool:
        return any(lease.held for own in self.by_user.values() for lease in own.values())

    def take(self, request: SharedRequest, processes: Processes) -> list[Command]:
        """Replace a user's leases, and give the commands that follow from that."""
        before, orders = self.by_user.get(request.user, {}), request.batch.orders
        self.by_user[request.user] = {each.id: Lease(each.number, each.run) for each in orders}
        commands = []
        for order in orders:
            process, users = processes.get(order.id), self.users_of(order.id)
            is_new = before.get(order.id) != Lease(order.number, order.run)
            if order.run:
                due = not process or process.status is Status.STOPPED
                if process and is_new:
                    failing = process.status.inactive or process.status is Status.BACKOFF
                    due = failing or len(users) == 1 or order.id in request.restart
                if due and (order.spec or process):
                    self.defined_in[order.id] = request.root
                    commands.append(self._numbered(order, processes))
            elif is_new and process and not users:
                commands.append(self._numbered(replace(order, spec=None, base=None), processes))
        return commands + self._stop_unused(before.keys() - {o.id for o in orders}, processes)

    def drop(self, user: str, processes: Processes) -> list[Command]:
        """End the leases of a user that has died."""
        return self._stop_unused(set(self.by_user.pop(user, ())), processes)

    def resume(self, processes: Processes) -> list[Command]:
        """Finish the stops that the agent before us may have died ahead of."""
        return self._stop_unused(set(processes), processes)

    def _stop_unused(self, ids: set[str], processes: Processes) -> list[Command]:
        unused = (key for key in sorted(ids) if key in processes and not self.users_of(key))
        return [self._numbered(Command(key, 0, run=False), processes) for key in unused]

    def _numbered(self, command: Command, processes: Processes) -> Command:
        self.number = max([self.number, *(each.order for each in processes.values())]) + 1
        return replace(command, number=self.number)
