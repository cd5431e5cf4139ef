"""The stack's logs, each service's from the agent that it was last on."""

from ...core.unit import LOCAL_AGENT
from ..controller import Controller
from ..logs.gathering import StackLogs


def logs_of(controller: Controller) -> StackLogs:
    hosts = {unit.id: unit.agent for unit in controller.operations.units()}
    hosts |= {key: entry.host for key, entry in controller.coordinator.board.entries.items()}
    return StackLogs(controller.coordinator.links, lambda owner: hosts.get(owner, LOCAL_AGENT))
