"""runeya down"""

import click

from ...core.process.runtime import RuntimeDir, moved_from
from ..arguments.options import kill_option
from ..client.connection import Client, find_stack
from ..views.output import note


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every stack of yours on this machine.")
@kill_option
@click.pass_context
def down(context: click.Context, everywhere: bool, kill: bool) -> None:
    """Stop every service in reverse order, then the daemons.

    Ctrl-C kills whatever is slow to stop. If a remote agent is out of reach, it says so and exits
    1, and the next command that reaches that agent finishes the stop.

    \b
    Examples:
      runeya down
      runeya down --all
    """
    if everywhere:
        context.exit(0 if _take_all_down(kill) else 1)
    data = find_stack()
    client = Client(data)
    if before := moved_from(data):  # a new controller takes over, which finds the files here
        from ...controller.state.store.private_backup import restore

        restore(data, before)
        client.runtime = RuntimeDir.at(RuntimeDir.of(before).path, data)
        if holder := client.runtime.controller.holder():
            client.runtime.controller.evict(holder.pid)
    if not (client.runtime.is_live() or client.resume_for_other_machines()):
        from .editing import open_store

        open_store(data).forget_temporary_services()  # as after a reboot
        return note("Nothing is running.")
    from ..client.operations import take_down
    from ..views.screen import Screen

    take_down(client, Screen(), kill)
    return note(click.style("The stack is down.", dim=True))


def _take_all_down(kill: bool) -> bool:
    from ...controller.state.applied import unfinished_elsewhere
    from ...controller.state.checkouts.stacks import known_stacks
    from .ls import stop_stack

    live = [s for s in known_stacks() if s.runtime.is_live() or unfinished_elsewhere(s.data)]
    if not live:
        note("Nothing is running.")
    stopped = [stop_stack(stack, kill) for stack in live]  # each, even after a failure
    return all(stopped)
