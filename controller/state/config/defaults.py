"""Applying a project's `defaults` to its services, before they are validated."""

from collections.abc import Callable
from typing import Any

from ..models.base import as_list
from ..models.environment import as_variables
from ..models.service import Service
from ..models.settings import Project
from ..store.layout import PROJECTS
from .problems import Problem
from .validation import Findings, field_names


def project_defaults(projects: list[Project], findings: Findings) -> Callable[[Any], Any]:
    """Check each project's defaults once, and return what completes a service's raw record."""
    valid = [(project, _checked(project, findings)) for project in reversed(projects)]
    by_name = {key: found for project, found in valid for key in (project.name, project.id)}

    def complete(raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        defaults = by_name.get(str(raw.get("projectId") or projects[0].id))
        return _merged(defaults, raw) if defaults else raw

    return complete


def _checked(project: Project, findings: Findings) -> dict[str, Any]:
    if not (defaults := project.defaults):
        return {}
    place = f"{PROJECTS}, project '{project.name}', defaults"
    if own := sorted(Project.NOT_SHARED.intersection(defaults)):
        message = f"{place}: {own[0]} can't be shared by all services."
        findings.problems.append(Problem(message, "Set it on each service.", "defaults"))
        return {}
    example = {"name": "any", "command": "any", "ports": [1]}
    if not findings.validate(Service, example | defaults, place):
        return {}
    return {key: value for key, value in defaults.items() if key in field_names(Service)}


def _merged(defaults: dict[str, Any], raw: dict[str, Any]) -> dict[str, Any]:
    merged = defaults | raw
    if "telemetry" not in raw and (merged.get("image") or merged.get("compose")):
        merged.pop("telemetry", None)  # a database's container must not block the project's
    if defaults.get("env") and isinstance(own := as_variables(raw.get("env")), dict):
        merged["env"] = as_variables(defaults["env"]) | own
    if defaults.get("envFiles") and raw.get("envFiles"):
        files = as_list(raw["envFiles"])
        merged["envFiles"] = [f for f in as_list(defaults["envFiles"]) if f not in files] + files
    return merged
