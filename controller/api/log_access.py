"""The stack's logs, each service's from the agent that it was last on."""

from ...core.unit import LOCAL_AGENT
from ..controller import Controller
from ..logs.gathering import StackLogs


def logs_of(controller: Controller) -> StackLogs:
    def host_of(owner: str) -> str:
        if entry := controller.coordinator.board.entries.get(owner):
            return entry.host
        planned = controller.state.plan.units.get(owner)
        return planned.unit.agent if planned else LOCAL_AGENT

    return StackLogs(controller.coordinator.links, host_of)
