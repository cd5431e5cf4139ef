"""runeya service"""

import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from ...core.errors import BadRequest
from ..arguments.field_values import read_fields, read_list, read_pairs, read_ports
from ..arguments.options import json_option
from ..client.names import complete_names
from ..group import Group
from ..views.output import note, print_json, print_table
from .editing import one_line, open_listings, open_store, report, what_runs

F = TypeVar("F", bound=Callable[..., Any])

# Each option's parameter is named as the field that it sets.
_OPTIONS = (
    click.option("--command", "command", metavar="COMMAND", help="The command to run."),
    click.option("--cwd", metavar="DIR", help="Its folder, relative to the one that has .runeya."),
    click.option("--image", metavar="IMAGE", help="Run it as a container of this image."),
    click.option(
        "--volume", "volumes", metavar="NAME:PATH", multiple=True, help="A volume for the image."
    ),
    click.option("--shell/--no-shell", default=None, help="Run the command with sh -c."),
    click.option("--task/--no-task", default=None, help="It runs to completion at every up."),
    click.option("--once/--no-once", default=None, help="The task runs until it has succeeded."),
    click.option(
        "--port", "-p", "ports", metavar="[NAME=]PORT", multiple=True, help="A number, or auto."
    ),
    click.option(
        "--depends-on",
        "dependsOn",
        metavar="SERVICE",
        multiple=True,
        shell_complete=complete_names,
        help="Start only once this one is ready.",
    ),
    click.option("--env", "-e", metavar="KEY=VALUE", multiple=True, help="A variable of its own."),
    click.option("--env-file", "envFiles", metavar="FILE", multiple=True, help="A .env file."),
    click.option("--health", metavar="PATH|URL", help="It is healthy when this answers over HTTP."),
    click.option(
        "--restart", "restartStrategy", metavar="WHEN", help="on-failure, always or none."
    ),
    click.option("--autostart/--no-autostart", default=None, help="Whether a bare up starts it."),
    click.option("--replicas", type=int, metavar="N", help="How many copies to run."),
    click.option("--group", "groups", metavar="NAME", multiple=True, help="A group to be in."),
    click.option("--project", "projectId", metavar="NAME", help="Its project."),
    click.option("--agent", "agentId", metavar="NAME", help="The agent that runs it."),
    click.option("--description", metavar="TEXT", help="What it is for."),
)


def service_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def fields_from_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Only what was given. An empty value stands for the field's default."""
    fields: dict[str, Any] = {}
    for name, value in options.items():
        if value is None or value == ():
            continue
        if name == "env":
            fields |= {f"env.{key}": text for key, text in read_pairs(value, "KEY").items()}
        elif name == "task":
            fields["kind"] = "task" if value else None
        elif name == "health":
            target = "url" if "://" in value else "path"
            fields["healthCheck"] = {"type": "http", target: value} if value else None
        elif isinstance(value, tuple):
            fields[name] = (read_ports if name == "ports" else read_list)(value) or None
        else:
            fields[name] = None if value == "" else value
    return fields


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
@click.option("--personal", is_flag=True, help="For this checkout only, and out of git.")
@_plain
def add(
    name: str,
    words: tuple[str, ...],
    extra: tuple[str, ...],
    personal: bool,
    plain: bool,
    **options: Any,
) -> None:
    """Add a service or a task.

    Give the command as one argument, or as its words after --. Options that take a list can be
    repeated. FIELD=VALUE is as for `runeya service set`.

    \b
    Examples:
      runeya service add web "npm run dev" --port 3000 --cwd frontend
      runeya service add migrate "alembic upgrade head" --task --depends-on db
      runeya service add docs --port auto -- python -m http.server {{port}}
      runeya service add cache --image redis:7 --port auto:6379
      runeya service add db "postgres -D data" stopSignal=SIGINT
      runeya service add --personal tunnel     keep one of `runeya start --name`
    """
    from ...controller.state.edits.services import add_personal_service, add_service

    command, assignments = options.pop("command"), words
    needs_none = (options["image"] and all(map(_FIELD.match, words))) or (personal and not words)
    if command is None and not needs_none:
        command, assignments = _split_off_command(words)
    fields = fields_from_options(options) | read_fields([*assignments, *extra])
    fields = {"name": name} | ({} if command is None else {"command": command}) | fields
    report((add_personal_service if personal else add_service)(open_store(), fields, plain=plain))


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
    from ...controller.state.edits.services import set_service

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
    from ...controller.state.edits.services import remove_services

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


def _spell_port(port: Any) -> str:
    if not isinstance(port, dict):
        return str(port)
    name, target = port.get("name"), port.get("target")
    return f"{name + '=' if name else ''}{port['port']}{f':{target}' if target else ''}"


def _row(entry: dict[str, Any]) -> list[str]:
    ports = map(_spell_port, entry["ports"])
    return [
        entry["name"] + " (personal)" * entry["personal"],
        entry["project"],
        entry["kind"] + (f" x{entry['replicas']}" if entry["replicas"] > 1 else ""),
        ",".join(ports) or "-",
        ",".join(dependency["service"] for dependency in entry["dependsOn"]) or "-",
        one_line(what_runs(entry)),
    ]
