"""Adding, changing and removing services."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from shlex import join, quote
from typing import Any

from ....core.errors import BadRequest
from ....core.protocol.unit import LOCAL_AGENT
from ..config.identity import derived_id
from ..config.stack import Stack
from ..models.command_line import shell_syntax
from ..models.environment import as_variables
from ..models.service import Service
from ..store.draft import Draft
from ..store.layout import PERSONAL, TEMPORARY
from ..store.records import Edited, append_record, apply_changes, child, pin_id, raw_record, touch
from ..store.state_store import StateStore
from .mentions import dependencies_of, dependency_name, follow_renames, mentioners
from .secrets import encrypt_new_secrets


def add_service(store: StateStore, fields: Mapping[str, Any], *, plain: bool = False) -> Edited:
    """`fields` are spelled as in services.json; `env.KEY` and `healthCheck.path` work too."""
    name = str(fields.get("name", ""))
    with store.edit(f"Added the service '{name}'.") as draft:
        services, stack = draft.services, draft.before
        record: dict[str, Any] = {}
        apply_changes(record, fields, Service)
        _name_the_agent(draft, record, fields)
        project = stack.project(str(record.get("projectId") or stack.projects[0].id))
        if stack.matching_services(f"{project.id}/{name}"):
            raise _name_is_taken(name)
        service_id = derived_id(project.id, name, {service.id for service in stack.services})
        if stack.matching_services(name):
            follow_renames(draft, {service_id: (project.name, name)})
        if not plain:
            encrypt_new_secrets(draft, record, {})
        append_record(services, record, service_id)
    return Edited.by(draft)


def add_personal_service(
    store: StateStore, fields: Mapping[str, Any], *, temporary: bool = False, plain: bool = False
) -> Edited:
    """Add a service to local.private.json, in place of a temporary one of that name."""
    name = str(fields.get("name", ""))
    with store.edit(f"Added the service '{name}', in this checkout only.") as draft:
        stack = draft.before
        record: dict[str, Any] = {"name": name}
        for other in stack.matching_services(name.strip()):
            if not any(other is each for each in stack.local.temporary_services):
                raise _name_is_taken(name)
            replaced = raw_record(other, stack.services, draft.all_services)
            draft.local[TEMPORARY].remove(replaced)
            if "command" not in fields:
                record = {key: value for key, value in replaced.items() if key != "autostart"}
        apply_changes(record, {**fields, "autostart": False} if temporary else fields, Service)
        _name_the_agent(draft, record, fields)
        child(draft.local, TEMPORARY if temporary else PERSONAL, list).append(record)
        if not plain:
            encrypt_new_secrets(draft, record, {})
    return Edited.by(draft)


def command_fields(words: Sequence[str], folder: Path, root: Path) -> dict[str, Any]:
    """Describe a command as it was typed in `folder`. A single word may be a line for a shell."""
    command = words[0] if len(words) == 1 else join(words)
    return {
        "command": command,
        "shell": len(words) == 1 and shell_syntax(command) is not None,
        "cwd": str(folder.relative_to(root) if folder.is_relative_to(root) else folder),
    }


def _name_is_taken(name: str) -> BadRequest:
    return BadRequest(
        f"There is already a service named '{name}'.",
        f"Choose another name, or change it with: runeya service set {quote(name)}",
        field="name",
    )


def set_service(
    store: StateStore, name: str, changes: Mapping[str, Any], *, plain: bool = False
) -> Edited:
    """A change to None removes the field, so that its default applies."""
    with store.edit("") as draft:
        services, stack = draft.all_services, draft.before
        service = stack.service(name)
        draft.message = f"Changed the service '{stack.label(service)}'."  # `name` may be an id
        record = raw_record(service, stack.services, services)
        unchanged = deepcopy(record)
        inherited = stack.project_of(service).defaults.get("healthCheck")
        if inherited and any(path.startswith("healthCheck.") for path in changes):
            record.setdefault("healthCheck", deepcopy(inherited))  # its own replaces all of it
        apply_changes(record, changes, Service)
        _warn_of_inherited(draft, stack.project_of(service).defaults, changes)
        _name_the_agent(draft, record, changes)
        if not plain:
            encrypt_new_secrets(draft, record, unchanged)
        if record != unchanged:
            touch(record)
        if "name" in changes or "projectId" in changes:
            project = stack.project(str(record.get("projectId") or stack.projects[0].id))
            new_name = str(record.get("name", "")).strip()
            if (project.id, new_name) != (service.project_id, service.name):
                pin_id(record, service.id)
                follow_renames(draft, {service.id: (project.name, new_name)})
    return Edited.by(draft)


def _warn_of_inherited(draft: Draft, defaults: dict[str, Any], changes: Mapping[str, Any]) -> None:
    shared = {*defaults, *(f"env.{key}" for key in as_variables(defaults.get("env")) or ())}
    draft.warnings += [
        f"{path} still has a value, from the project's defaults in projects.json."
        for path, value in changes.items()
        if value is None and path in shared
    ]


def remove_services(store: StateStore, names: Sequence[str], *, force: bool = False) -> Edited:
    """With `force`, those that depend on them lose that dependency."""
    with store.edit("") as draft:
        services, stack = draft.all_services, draft.before
        doomed = [stack.service(name) for name in names]
        ids = {service.id for service in doomed}
        listed = ", ".join(f"'{stack.label(service)}'" for service in doomed)
        draft.message = f"Removed the service{'s' * (len(names) > 1)} {listed}."
        if force:
            _drop_dependencies(stack, services, ids)
        for label, needed in mentioners(draft, ids).items():
            user = f"'{label}'" if label else "An environment's variable"
            if not force:
                raise BadRequest(
                    f"{user} depends on '{needed.name}'.",
                    "Remove that dependency or {{services...}} reference first, or run: "
                    f"runeya service rm --force {' '.join(map(quote, names))}",
                    field="name",
                )
            draft.warnings.append(f"{user} still refers to {{{{services.{needed.name}...}}}}.")
        is_doomed = (any(service is each for each in doomed) for service in stack.services)
        for records in draft.service_lists:
            records[:] = [raw for raw in records if not next(is_doomed)]
    return Edited.by(draft)


def _drop_dependencies(stack: Stack, services: list[Any], ids: set[str]) -> None:
    for service, raw in zip(stack.services, services, strict=True):
        entries = dependencies_of(raw) if isinstance(raw, dict) else []
        kept = [
            entry
            for entry in entries
            if not (needed := stack.find_service(dependency_name(entry), service))
            or needed.id not in ids
        ]
        if kept != entries:
            apply_changes(raw, {"dependsOn": kept or None}, Service)
            touch(raw)


def _name_the_agent(draft: Draft, record: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """Agents' ids differ from person to person, so a shared file holds their names."""
    if not (wanted := changes.get("agentId")):
        return
    agent = draft.before.find_agent(str(wanted))
    if wanted == LOCAL_AGENT or (agent and agent is draft.before.local_agent):
        del record["agentId"]
    elif agent:
        record["agentId"] = agent.name
    else:
        draft.warnings.append(f"There is no agent named '{wanted}' here, so it can't start yet.")
