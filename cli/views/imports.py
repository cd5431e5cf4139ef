"""Showing what an import brings."""

from typing import TYPE_CHECKING, Any

import click

from ...core.wording import counted
from ..commands.editing import one_line
from .output import print_table, result, warn

if TYPE_CHECKING:
    from ...controller.convert.importers.merging import Outcome

_COLOURS = {"added": "green", "updated": "cyan", "kept": "yellow"}


def show_outcome(outcome: "Outcome", *, is_offer: bool = False) -> None:
    """Commands are shown whole, since the reader may be about to run them."""
    rows = [
        [
            one_line(str(service.get("name"))),
            click.style(change, fg=_COLOURS.get(change)),
            one_line(_traits(service)),
            one_line(str(service.get("command"))),
        ]
        for service, change in zip(outcome.services, outcome.changes, strict=True)
    ]
    if rows and is_offer:  # all is new, and nothing has been added yet
        print_table(["SERVICE", "NOTES", "COMMAND"], [[row[0], *row[2:]] for row in rows])
    elif rows:
        print_table(["SERVICE", "CHANGE", "NOTES", "COMMAND"], rows)
    if outcome.environment:
        secrets = sum(variable["secret"] for variable in outcome.variables)
        result(
            f"The environment '{outcome.environment}' gets "
            f"{counted(len(outcome.variables), 'variable')}, {secrets} encrypted."
        )
    for warning in outcome.warnings:
        warn(one_line(warning))


def _traits(service: dict[str, Any]) -> str:
    ports, secrets = service.get("ports"), service.get("envSecrets")
    traits = [
        "task" if service.get("kind") == "task" else "",
        "manual" if service.get("autostart") is False else "",
        f"x{service['replicas']}" if "replicas" in service else "",
        f":{ports[0]}" if isinstance(ports, list) and ports else "",
        f"in {service['cwd']}" if "cwd" in service else "",
        counted(len(secrets), "secret") if isinstance(secrets, list) and secrets else "",
    ]
    return ", ".join(filter(None, traits)) or "-"
