"""The stack's units, found without a controller."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ...core.errors import NotFound, RuneyaError
from ...core.paths import DataDir

if TYPE_CHECKING:
    from ...core.protocol.unit import Unit


def planned_units(data: DataDir) -> dict[str, "Unit"]:
    """What the files describe. It writes nothing."""
    from ...controller.plan.plan import make_plan
    from ...controller.state.store.state_store import StateStore

    store = StateStore(data)
    plan = make_plan(store, store.load(), assign_ports=False)
    return {unit_id: planned.unit for unit_id, planned in plan.units.items()}


def applied_units(data: DataDir) -> dict[str, "Unit"]:
    from ...controller.state.applied import load_applied

    return {unit_id: unit_state.unit for unit_id, unit_state in load_applied(data).items()}


def applied_hosts(data: DataDir) -> dict[str, str]:
    """The agent that each unit was last on, which has its log."""
    from ...controller.state.applied import load_applied

    hosts = {unit_id: unit_state.host for unit_id, unit_state in load_applied(data).items()}
    return hosts or {unit_id: unit.agent for unit_id, unit in _in_place_of_applied(data).items()}


def _in_place_of_applied(data: DataDir) -> dict[str, "Unit"]:
    """If a stack has run here and its record tells nothing, the files are the best guess."""
    from ...controller.state.applied import applied_path

    with suppress(RuneyaError):
        if applied_path(data).exists() or data.logs.is_dir():
            return planned_units(data)
    return {}


def resolve_names(data: DataDir, names: tuple[str, ...]) -> list["Unit"]:
    """By the applied state if that is enough, which is quick and holds whatever the files say."""
    from ...controller.plan.selection import select

    if not (applied := applied_units(data)):
        from ...controller.state.store.document import refuse_single_project
        from ...controller.state.store.folder import StateFolder

        refuse_single_project(StateFolder(data))
        applied = _in_place_of_applied(data)
    try:
        return select(applied.values(), names)
    except NotFound as unknown:
        try:
            planned = planned_units(data)
        except RuneyaError:
            if not applied:
                raise
            raise unknown from None
        return select((planned | applied).values(), names)


def logged_units(data: DataDir, names: tuple[str, ...]) -> list["Unit"]:
    """Select the units that `names` mean, and those whose logs they left behind."""
    from ...controller.plan.former_logs import with_former_logs

    hosts = applied_hosts(data)
    return with_former_logs(data, hosts, names, lambda some: resolve_names(data, tuple(some)))


def complete_names(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    if not (data := DataDir.search()):
        return []
    try:
        units = planned_units(data)
    except (RuneyaError, OSError):
        units = applied_units(data)
    names = {name for u in units.values() for name in (u.label, u.service, u.project, *u.groups)}
    return sorted(name for name in names if name.startswith(typed))


names_argument = click.argument(
    "names", nargs=-1, metavar="[NAME]...", shell_complete=complete_names
)
