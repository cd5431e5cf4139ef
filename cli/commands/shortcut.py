"""runeya shortcut"""

import click

from ...core.errors import BadRequest, unknown_name
from ...core.paths import DataDir
from ..arguments.options import json_option
from ..client.connection import Client
from ..client.names import complete_names, planned_units
from ..views.output import note, print_json, print_table


@click.command()
@click.argument("service", shell_complete=complete_names)
@click.argument("name", required=False)
@json_option
def shortcut(service: str, name: str | None, as_json: bool) -> int:
    """List a service's shortcuts, or run one by its label or id.

    It runs on the service's machine, in its folder and with its variables, even with the stack
    down. Secrets are masked, and its exit code is passed on. Ctrl-C ends all that it started.

    \b
    Examples:
      runeya shortcut api
      runeya shortcut api migrate
    """
    from ...controller.plan.selection import select
    from ...controller.state.store.state_store import StateStore

    data = DataDir.find()
    unit, *others = select(planned_units(data).values(), [service])
    if any(other.service_id != unit.service_id for other in others):
        labels = ", ".join(each.label for each in (unit, *others))
        raise BadRequest(f"'{service}' stands for several services.", f"Name one of {labels}.")
    known = next(s for s in StateStore(data).load().services if s.id == unit.service_id).shortcuts
    add_one = f'Add {{"label": ..., "command": ...}} to the "shortcuts" of {unit.service}.'
    if name is None:
        if as_json:
            print_json([{"id": s.id, "label": s.label, "command": s.command} for s in known])
        elif known:
            print_table(["SHORTCUT", "COMMAND"], [[s.label, s.command] for s in known])
        else:
            note(f"{unit.service} has no shortcuts. {add_one}")
        return 0
    if as_json:
        raise BadRequest("--json is only for the list.", "Leave it out, or the shortcut's name.")
    if not (chosen := next((s for s in known if name in (s.id, s.label)), None)):
        raise unknown_name("shortcut", name, (s.label for s in known), add_one)
    from ..interactive.shortcut import run_shortcut

    return run_shortcut(Client(data, may_start=True), unit.id, chosen.id or chosen.label)
