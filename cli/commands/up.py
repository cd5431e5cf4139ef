"""runeya up"""

import click

from ...core.paths import DataDir
from ..arguments.options import timeout_option
from ..client.connection import Client
from ..client.names import names_argument
from ..views.output import note


@click.command()
@names_argument
@click.option(
    "-d", "--detach", is_flag=True, help="Return once all is ready, and leave it running."
)
@click.option("--env", "environment", metavar="NAME", help="Make this environment active first.")
@click.option(
    "-y", "--yes", is_flag=True, help="With no .runeya, import what is here without asking."
)
@timeout_option
def up(
    names: tuple[str, ...], detach: bool, environment: str | None, yes: bool, timeout: float
) -> None:
    """Start the stack in dependency order, and follow its logs.

    It runs tasks, restarts what is outdated and stops what was removed. Ctrl-C stops what this
    call started, and a second Ctrl-C kills it. NAME is a service, a group or a project. With
    no .runeya yet, it offers to run the Procfile, package.json or the like that it finds.

    On a terminal, t opens the full-screen view, and d detaches and leaves the stack running.

    \b
    Examples:
      runeya up                  everything, until Ctrl-C
      runeya up -d api           api and what it needs, in the background
      runeya up --env staging    with the variables of another environment
    """
    if (data := DataDir.search()) is None:
        from ..interactive.first_run import adopt_repository

        data = adopt_repository(agreed=yes)
    client = click.get_current_context().obj or Client(data, may_start=True)
    if not detach:
        from ..interactive.foreground import run_in_foreground

        return run_in_foreground(client, names, environment, timeout)
    client.start_early()
    from ..client.operations import await_ready, begin, explain_empty_stack, show_dashboard_link

    outcome = begin(client, "/up", names, environment)
    show_dashboard_link(client)
    await_ready(client, outcome, timeout)
    if outcome.awaited == outcome.stopped:
        return explain_empty_stack(client)
    return note(
        click.style("The stack is up. Next: runeya status, runeya logs -f, runeya down", dim=True)
    )
