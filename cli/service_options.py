"""The options that `service add` and `service set` share, and the fields that they stand for."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from .field_values import read_list, read_pairs, read_ports
from .names import complete_names

F = TypeVar("F", bound=Callable[..., Any])

# Each option's parameter is named as the field that it sets.
_OPTIONS = (
    click.option("--command", "command", metavar="COMMAND", help="The command to run."),
    click.option("--cwd", metavar="DIR", help="Its folder, relative to the one that has .runeya."),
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
