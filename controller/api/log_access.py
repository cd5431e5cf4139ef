"""The stack's logs, each service's from the agent that it was last on."""

from collections.abc import Sequence
from functools import cache

from ...core.protocol.unit import LOCAL_AGENT, Unit
from ..app import Controller
from ..observe.logs.stack_logs import StackLogs
from ..plan.former_logs import former_hosts, with_former_logs


def logged_units(controller: Controller, names: Sequence[str]) -> list[Unit]:
    """Select the units that `names` mean, and those whose logs they left behind."""
    hosts = {
        key: unit_state.host for key, unit_state in controller.reconciler.stack_state.units.items()
    }
    return with_former_logs(controller.state.store.data, hosts, names, controller.operations.units)


def logs_of(controller: Controller) -> StackLogs:
    data = controller.state.store.data
    former = cache(lambda: former_hosts(data))

    def host_of(owner: str) -> str:
        if "@" in owner and (host := former().get(owner)):
            return host if host in controller.reconciler.links else LOCAL_AGENT  # it has no lines
        if unit_state := controller.reconciler.stack_state.units.get(owner):
            return unit_state.host
        planned = controller.state.plan.units.get(owner)
        return planned.unit.agent if planned else LOCAL_AGENT

    return StackLogs(controller.reconciler.links, host_of)
