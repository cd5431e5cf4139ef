"""The layout with one project.json, whose services have `commands` in place of `command`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ....core.errors import InvalidState
from ...state.config.identity import derived_id, timestamp
from ...state.config.validation import KEPT, Findings, field_names, unknown_keys
from ...state.models.agent import Agent
from ...state.models.base import Model
from ...state.models.enterprise import Enterprise
from ...state.models.environment import Environment
from ...state.models.scenario import Scenario
from ...state.models.service import Service
from ...state.models.settings import DEFAULT_PROJECT, Parser, Project, Settings
from ...state.store.layout import AGENTS, ENVIRONMENTS, PROJECTS, SERVICES, SETTINGS, SINGLE_PROJECT
from ...state.store.records import objects_in
from .workspace import Workspace

_FILES = {PROJECTS: Project, SERVICES: Service, ENVIRONMENTS: Environment, AGENTS: Agent}
_IN_SETTINGS = {"logParsers": Parser, "scenarios": Scenario, "enterprises": Enterprise}


def mark_kept_keys(workspace: Workspace) -> None:
    everywhere: dict[str, None] = {}
    for model, raw in _records(workspace):
        alone = {k: v for k, v in raw.items() if model is not Settings or k not in _IN_SETTINGS}
        record = Findings().validate(model, alone, "")
        if found := dict.fromkeys(key for *_, key in (unknown_keys(record) if record else ())):
            raw[KEPT] = list(found)
            everywhere |= found
    if everywhere:
        workspace.notes.append(
            f"These keys are kept, and have no effect: {', '.join(everywhere)}. "
            f"Each record lists its own under {KEPT}, so they draw no warning."
        )


def _records(workspace: Workspace) -> Iterator[tuple[type[Model], dict[str, Any]]]:
    for name, model in _FILES.items():
        yield from ((model, raw) for raw in objects_in(workspace.value(name)))
    settings = workspace.value(SETTINGS)
    yield Settings, settings
    for key, model in _IN_SETTINGS.items():
        yield from ((model, raw) for raw in objects_in(settings.get(key)))


Raw = dict[str, Any]


def convert_single_project(workspace: Workspace) -> None:
    services, project = workspace.value(SERVICES), workspace.take(SINGLE_PROJECT)
    if project is not None:
        listed = project.pop("serviceIds", None) or []
        if not isinstance(listed, list):
            raise InvalidState(
                f"{SINGLE_PROJECT}: serviceIds must be an array.", 'Write it as ["ID", "ID"].'
            )
        services += _embedded_services(project, services)
        project = _add_project(workspace, project)
        workspace.notes += _mismatches([str(each) for each in listed], objects_in(services))
    for service in objects_in(services):
        name = service.get("name")
        _drop_unset(service, field_names(Service))
        workspace.notes += (f"'{name}': {note}" for note in _choose_command(service))
        if project is not None and "command" not in service:
            project.setdefault("x-unconverted", []).append(service)
            services[:] = [each for each in services if each is not service]
            workspace.notes.append(
                f"'{name}' has no command, so it is set aside in {PROJECTS}, under x-unconverted."
            )
            continue
        if project is not None:
            service.setdefault("projectId", project.get("id") or project["name"])
        service.setdefault("cwd", ".")
        _choose_restart_strategy(service)
    if any("autoRestart" in service for service in objects_in(services)):
        workspace.notes.append("What autoRestart said is now in restartStrategy.")
    mark_kept_keys(workspace)


def _embedded_services(project: Raw, services: list[Any]) -> list[Raw]:
    embedded = project.get("services")
    if services or not embedded or embedded != objects_in(embedded):
        return []
    return project.pop("services")


def _add_project(workspace: Workspace, project: Raw) -> Raw:
    _drop_unset(project, field_names(Project))
    project.setdefault("name", DEFAULT_PROJECT)
    projects = workspace.value(PROJECTS)
    for known in objects_in(projects):
        if any(key in project and known.get(key) == project[key] for key in ("id", "name")):
            known |= {key: value for key, value in project.items() if key not in known}
            return known
    project.setdefault("id", derived_id("project", str(project["name"])))
    projects.append(project)
    return project


def _mismatches(listed: list[str], services: list[Raw]) -> list[str]:
    known = {str(service.get(key)) for service in services for key in ("id", "name")}
    notes = [f"serviceIds has {each}, which is no service." for each in listed if each not in known]
    return notes + [
        f"'{service.get('name')}' is not in serviceIds, and joins the project all the same."
        for service in services
        if not service.get("projectId")
        and not any(str(service.get(key)) in listed for key in ("id", "name"))
    ]


def _drop_unset(record: Raw, fields: tuple[str, ...]) -> None:
    """Only in our own fields. An empty variable, or an unknown key's value, may be meant."""
    for key in [key for key in record if key in fields]:
        value = record[key]
        if isinstance(value, list):
            value[:] = [item for item in value if item != ""]
        if key == "healthCheck" and isinstance(value, dict):
            value = record[key] = {k: v for k, v in value.items() if v not in ("", None)} or None
        if value in ("", None):
            del record[key]
        elif key in ("createdAt", "updatedAt") and isinstance(value, int | float):
            with suppress(ValueError, OverflowError, OSError):
                record[key] = timestamp(value / 1000)


def _choose_command(service: Raw) -> list[str]:
    """The first is the service's own, and the rest become its shortcuts."""
    entries = service.get("commands")
    if not isinstance(entries, list) or "command" in service:
        return []
    entries = [each if isinstance(each, dict) else {"command": each} for each in entries]
    usable = [each for each in entries if str(each.get("command") or "").strip()]
    if not usable:
        return []
    first, *rest = usable
    own = {key: first.pop(key) for key in ("command", "shell", "cwd") if key in first}
    _replace_key(service, "commands", {k: v for k, v in own.items() if v not in ("", None)})
    if about := {key: value for key, value in first.items() if value != ""}:
        service["x-command"] = about
    if blank := [each for each in entries if not any(each is used for used in usable)]:
        service["x-blank-commands"] = blank
    if not rest or not isinstance(service.setdefault("shortcuts", []), list):
        return []
    service["shortcuts"] += map(_as_shortcut, rest)
    labels = ", ".join(f"'{each['label']}'" for each in service["shortcuts"][-len(rest) :])
    return [f"its first command is the one that runs. The others are shortcuts: {labels}."]


def _as_shortcut(entry: Raw) -> Raw:
    """A shortcut gets a shell when its command needs one, so `shell` has no more to say."""
    shortcut = {k: v for k, v in entry.items() if k != "shell" and (v != "" or k != "id")}
    if not str(shortcut.get("label") or "").strip():
        shortcut["label"] = " ".join(str(entry["command"]).split())[:128]
    return shortcut


def _choose_restart_strategy(service: Raw) -> None:
    said = str(service.get("autoRestart")).strip().lower()
    if said in ("true", "1", "yes", "on"):
        service.setdefault("restartStrategy", "on-failure")
    elif said in ("false", "0", "no", "off"):
        service.setdefault("restartStrategy", "none")


def _replace_key(record: Raw, old: str, new: Raw) -> None:
    """In the same place, so that the diff reads well."""
    items = list(record.items())
    record.clear()
    for key, value in items:
        record |= new if key == old else {key: new.get(key, value)}
