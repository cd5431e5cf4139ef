"""runeya service"""

import re
import shlex
from typing import Any

import click

from ...core.errors import BadRequest
from ..editing import one_line, open_listings, open_store, report
from ..field_values import read_fields
from ..group import Group
from ..names import complete_names
from ..options import json_option
from ..output import note, print_json, print_table
from ..service_options import fields_from_options, service_options

_FIELD = re.compile(r"[a-z][\w.]*=")
_plain = click.option("--plain", is_flag=True, help="Don't encrypt variables that look secret.")


@click.group(cls=Group)
def service() -> None:
    """List and edit services.

    These commands change .runeya/services.json. A running stack follows at the next `runeya up`.

    \b
    Examples:
      runeya service add web "npm run dev" --port 3000
      runeya service set web --depends-on db
    """


@service.command("list")
@json_option
def list_services(as_json: bool) -> None:
    """List the services as the files describe them.

    \b
    Examples:
      runeya service list
      runeya service list --json | jq '.[].name'
    """
    services = open_listings().services()
    if as_json:
        print_json(services)
    elif services:
        header = ["NAME", "PROJECT", "KIND", "PORTS", "DEPENDS ON", "COMMAND"]
        print_table(header, [_row(entry) for entry in services])
    else:
        note("There are no services yet. Add one with: runeya service add NAME COMMAND")


@service.command()
@click.argument("name")
@click.argument("words", metavar="COMMAND [FIELD=VALUE]...", nargs=-1)
@service_options
@click.option("--set", "extra", metavar="FIELD=VALUE", multiple=True, help="Any other field.")
@_plain
def add(
    name: str, words: tuple[str, ...], extra: tuple[str, ...], plain: bool, **options: Any
) -> None:
    """Add a service or a task.

    Give the command as one argument, or as its words after --. Options that take a list can be
    repeated. FIELD=VALUE is as for `runeya service set`.

    \b
    Examples:
      runeya service add web "npm run dev" --port 3000 --cwd frontend
      runeya service add migrate "alembic upgrade head" --task --depends-on db
      runeya service add docs --port auto -- python -m http.server {{port}}
      runeya service add db "postgres -D data" stopSignal=SIGINT
    """
    from ...controller.state.service_edits import add_service

    command, assignments = options.pop("command"), words
    if command is None:
        command, assignments = _split_off_command(words)
    fields = fields_from_options(options) | read_fields([*assignments, *extra])
    report(add_service(open_store(), {"name": name, "command": command} | fields, plain=plain))


@service.command("set")
@click.argument("service_name", metavar="NAME", shell_complete=complete_names)
@click.argument("assignments", metavar="[FIELD=VALUE]...", nargs=-1)
@click.option("--name", metavar="NAME", help="Rename it. Its id, logs and references follow.")
@service_options
@click.option("--unset", metavar="FIELD", multiple=True, help="Return a field to its default.")
@_plain
def change(
    service_name: str,
    assignments: tuple[str, ...],
    unset: tuple[str, ...],
    plain: bool,
    **options: Any,
) -> None:
    """Change a service.

    FIELD is any field of services.json, or env.KEY, or one of the check such as healthCheck.path.
    VALUE is text, a number, true, false, a list with commas, or JSON. A list replaces the old one.

    \b
    Examples:
      runeya service set web --port auto --env DEBUG=1
      runeya service set web healthCheck.path=/health stopTimeoutMs=3000
      runeya service set api 'dependsOn=[{"service": "db", "condition": "started"}]'
      runeya service set web --name site --unset env.DEBUG
    """
    from ...controller.state.service_edits import set_service

    changes = dict.fromkeys(unset) | fields_from_options(options) | read_fields(assignments)
    if not changes:
        raise BadRequest("There is nothing to change.", "See how with: runeya service set --help")
    report(set_service(open_store(), service_name, changes, plain=plain))


@service.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_names)
@click.option("--force", "-f", is_flag=True, help="Also take it out of others' dependsOn.")
def rm(names: tuple[str, ...], force: bool) -> None:
    """Remove services that nothing else depends on.

    \b
    Examples:
      runeya service rm worker
      runeya service rm --force db
    """
    from ...controller.state.service_edits import remove_services

    report(remove_services(open_store(), names, force=force))


def _split_off_command(words: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    if not words:
        raise BadRequest(
            "The service needs a command.", 'For example: runeya service add web "npm start"'
        )
    # In `make target=all` the second word is the command's; after "make all" it is a field.
    if len(words) == 1 or (" " in words[0] and all(map(_FIELD.match, words[1:]))):
        return words[0], words[1:]
    return shlex.join(words), ()


def _row(entry: dict[str, Any]) -> list[str]:
    ports = (f"{p['name']}={p['port']}" if isinstance(p, dict) else str(p) for p in entry["ports"])
    return [
        entry["name"],
        entry["project"],
        entry["kind"] + (f" x{entry['replicas']}" if entry["replicas"] > 1 else ""),
        ",".join(ports) or "-",
        ",".join(dependency["service"] for dependency in entry["dependsOn"]) or "-",
        one_line(entry["command"]),
    ]
