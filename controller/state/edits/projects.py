"""Adding, changing and removing projects."""

from collections.abc import Mapping
from copy import deepcopy
from shlex import join
from typing import Any

from ....core.errors import BadRequest
from ..config.identity import derived_id
from ..models.service import Service
from ..models.settings import Project
from ..store.document import texts_in
from ..store.draft import Draft
from ..store.records import (
    Edited,
    append_record,
    apply_changes,
    child,
    objects_in,
    pin_id,
    position_of,
    raw_record,
    touch,
)
from ..store.state_store import StateStore
from .mentions import follow_renames
from .variable_table import is_secret_by_default


def add_project(store: StateStore, name: str, description: str | None = None) -> Edited:
    with store.edit(f"Added the project '{name}'.") as draft:
        projects, stack = draft.projects, draft.before
        if projects and stack.find_project(name):
            raise BadRequest(
                f"There is already a project named '{name}'.", "Choose another name.", field="name"
            )
        in_default = any(stack.find_project(service.project_id) for service in stack.services)
        if in_default and name != stack.projects[0].name:
            _write_default_project(draft)  # or its services would move, and get new ids
        record = {"name": name} | ({"description": description} if description else {})
        taken = {project.id for project in stack.projects} if projects else ()
        append_record(projects, record, derived_id("project", name, taken))
    return Edited.by(draft)


def set_project(store: StateStore, name: str, changes: Mapping[str, Any]) -> Edited:
    with store.edit("") as draft:
        _write_default_project(draft)
        stack = draft.before
        project = stack.project(name)
        draft.message = f"Changed the project '{project.name}'."
        record = raw_record(project, stack.projects, draft.projects)
        unchanged = deepcopy(record)
        for path, value in changes.items():
            if path.startswith("defaults."):
                apply_changes(child(record, "defaults", dict), {path[9:]: value}, Service)
            else:
                apply_changes(record, {path: value}, Project)
        _refuse_secrets(draft, record, unchanged)
        if record != unchanged:
            touch(record)
        if (new_name := str(record.get("name", ""))) != project.name:
            pin_id(record, project.id)
            members = (service for service in stack.services if service.project_id == project.id)
            follow_renames(draft, {service.id: (new_name, service.name) for service in members})
            for service in objects_in(draft.all_services):
                if service.get("projectId") == project.name:
                    service["projectId"] = new_name
    return Edited.by(draft)


def remove_project(store: StateStore, name: str) -> Edited:
    with store.edit("") as draft:
        _write_default_project(draft)
        stack = draft.before
        project = stack.project(name)
        draft.message = f"Removed the project '{project.name}'."
        members = [stack.label(s) for s in stack.services if s.project_id == project.id]
        if members and sum(other.name == project.name for other in stack.projects) == 1:
            raise BadRequest(
                f"The project '{project.name}' still has services: {', '.join(members)}.",
                "Move each with 'runeya service set NAME --project OTHER', or run: "
                + join(["runeya", "service", "rm", *members]),
                field="name",
            )
        del draft.projects[position_of(project, stack.projects)]
    return Edited.by(draft)


def _refuse_secrets(draft: Draft, record: dict[str, Any], before: dict[str, Any]) -> None:
    for path, text in set(texts_in(record)) - set(texts_in(before)):
        key = path.removeprefix("defaults.env.")
        if key != path and is_secret_by_default(draft, key, text):
            raise BadRequest(
                f"{key} looks secret, and a project's defaults are not encrypted.",
                f"Set it for every service with: runeya env set {key}",
            )


def _write_default_project(draft: Draft) -> None:
    if not draft.projects:
        implied = draft.before.projects[0]
        append_record(draft.projects, {"name": implied.name}, implied.id)
