"""runeya start, stop, restart and wait"""

import time
from pathlib import Path

import click

from ...core.errors import BadRequest
from ...core.paths import DataDir
from ..arguments.options import kill_option, timeout_option
from ..client.connection import Client, NotRunning, find_stack
from ..client.names import names_argument, resolve_names
from ..views.output import note, warn

_START_GRACE_SECONDS = 3  # for `runeya up & runeya wait`


@click.command()
@names_argument
@click.option("--name", metavar="NAME", help="Supervise the command after -- under this name.")
@click.option("--port", "-p", "ports", metavar="PORT", multiple=True, help="Its port, or auto.")
@click.option("--depends-on", "needs", metavar="SERVICE", multiple=True, help="What it needs.")
@timeout_option
def start(
    names: tuple[str, ...],
    name: str | None,
    ports: tuple[str, ...],
    needs: tuple[str, ...],
    timeout: float,
) -> None:
    """Start services with their dependencies, and wait until ready.

    With --name, it supervises any command, in this folder, until `runeya down`. No committed file
    changes.

    \b
    Examples:
      runeya start api
      runeya start backend     a group or a project
      runeya start --name tunnel -- ssh -N -L 5433:localhost:5432 staging
    """
    if name is not None or ports or needs:
        if not (name and names):
            raise BadRequest(
                "Give both a name and a command.", "Write: runeya start --name NAME -- COMMAND"
            )
        _add_temporary(name, names, {"ports": ports, "dependsOn": needs})
        names = (name.strip(),)
    _run("/start", names, timeout)


@click.command()
@names_argument
@timeout_option
def restart(names: tuple[str, ...], timeout: float) -> None:
    """Restart services from what the files say now, and wait until ready.

    \b
    Examples:
      runeya restart api worker
      runeya restart           all that run
    """
    _run("/restart", names, timeout)


@click.command()
@names_argument
@kill_option
def stop(names: tuple[str, ...], kill: bool) -> None:
    """Stop services, and wait until their whole trees are gone.

    The daemons stay; `runeya down` stops them too. Ctrl-C kills whatever is slow to stop.

    \b
    Examples:
      runeya stop worker
      runeya stop --kill stuck
    """
    from ..client.operations import stop_services
    from ..views.screen import Screen

    client = Client(find_stack())
    client.resume_for_other_machines()
    try:
        stopped = stop_services(client, Screen(), names, kill).stopped
    except NotRunning:
        stopped = ()
        resolve_names(client.data, names)
    if not stopped:
        note(f"Not running: {', '.join(names)}." if names else "Nothing is running.")


@click.command()
@names_argument
@timeout_option
def wait(names: tuple[str, ...], timeout: float) -> None:
    """Wait until services are ready; exit 1 if they can't be.

    \b
    Example:
      runeya wait api && ./smoke-test.sh
    """
    from ...core.protocol.operations import WaitRequest
    from ..views.progress import wait_for

    client = Client(find_stack())
    if not client.runtime.is_live():
        resolve_names(client.data, names)
        deadline = time.monotonic() + min(timeout, _START_GRACE_SECONDS)
        while not client.runtime.is_live() and time.monotonic() < deadline:
            time.sleep(0.05)
    wait_for(client, WaitRequest(names, timeout=timeout))


def _add_temporary(name: str, words: tuple[str, ...], options: dict[str, tuple[str, ...]]) -> None:
    from ...controller.state.edits.services import add_personal_service, command_fields
    from .editing import open_store
    from .service import fields_from_options

    store = open_store()
    fields = command_fields(words, Path.cwd(), store.data.root) | fields_from_options(options)
    for warning in add_personal_service(store, {"name": name} | fields, temporary=True).warnings:
        warn(warning)


def _run(path: str, names: tuple[str, ...], timeout: float) -> None:
    from ..client.operations import await_ready, begin, explain_empty_stack

    client = Client(DataDir.find(), may_start=True)
    outcome = begin(client, path, names)
    if not outcome.awaited:
        explain_empty_stack(client)
    await_ready(client, outcome, timeout)
