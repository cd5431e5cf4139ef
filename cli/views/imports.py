"""Showing what an import brings."""

from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

import click

from ...core.wording import counted
from ..commands.editing import one_line, what_runs
from .output import print_table, result, warn

if TYPE_CHECKING:
    from ...controller.convert.importers.merging import Outcome

_COLOURS = {"added": "green", "updated": "cyan", "kept": "yellow"}


def show_outcome(outcome: "Outcome", *, is_offer: bool = False) -> None:
    """Commands are shown whole, since the reader may be about to run them."""
    steps = _steps(outcome.services)
    pairs = zip(outcome.services, outcome.changes, strict=True)
    rows = [
        {
            "STEP": str(steps[str(service.get("name"))]),
            "SERVICE": one_line(str(service.get("name"))),
            "CHANGE": click.style(change, fg=_COLOURS.get(change)),
            "ADDRESS": one_line(_address(service)),
            "NOTES": one_line(_traits(service)),
            "COMMAND": one_line(what_runs(service)),
        }
        for service, change in pairs
    ]
    rows.sort(key=lambda row: int(row["STEP"]))
    hidden = {
        "STEP": all(step == 1 for step in steps.values()),
        "CHANGE": is_offer,  # all is new, and nothing has been added yet
        "ADDRESS": all(row["ADDRESS"] == "-" for row in rows),
    }
    if rows:
        columns = [column for column in rows[0] if not hidden.get(column)]
        print_table(columns, [[row[column] for column in columns] for row in rows])
    if outcome.environment:
        secrets = sum(variable["secret"] for variable in outcome.variables)
        result(
            f"The environment '{outcome.environment}' gets "
            f"{counted(len(outcome.variables), 'variable')}, {secrets} encrypted."
        )
    for warning in outcome.warnings:
        warn(one_line(warning))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _needs(service: dict[str, Any]) -> list[str]:
    needs = _listed(service.get("dependsOn"))
    return [str(need.get("service") if isinstance(need, dict) else need) for need in needs]


def _steps(services: list[dict[str, Any]]) -> dict[str, int]:
    """Number the services by when they start. Those of one step start together."""
    graph = {str(service.get("name")): _needs(service) for service in services}
    steps: dict[str, int] = {}
    for name in TopologicalSorter(graph).static_order():
        steps[name] = 1 + max((steps[needed] for needed in graph.get(name, ())), default=0)
    return steps


def _address(service: dict[str, Any]) -> str:
    port = next(iter(_listed(service.get("ports"))), None)
    port = port.get("port", "auto") if isinstance(port, dict) else port
    url = str(service.get("url") or ("localhost:{{port}}" if port else "-"))
    return url.replace("{{port}}", str(port))


def _traits(service: dict[str, Any]) -> str:
    needs, secrets = _needs(service), service.get("envSecrets")
    traits = [
        "task" if service.get("kind") == "task" else "",
        "manual" if service.get("autostart") is False else "",
        f"x{service['replicas']}" if "replicas" in service else "",
        f"at {service['schedule']}" if "schedule" in service else "",
        f"after {' and '.join(needs)}" if needs else "",
        f"in {service['cwd']}" if "cwd" in service else "",
        counted(len(secrets), "secret") if isinstance(secrets, list) and secrets else "",
    ]
    return ", ".join(filter(None, traits)) or "-"
