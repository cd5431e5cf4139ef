"""Creating, choosing, renaming and removing environments."""

from copy import deepcopy
from typing import Any

from ....core.errors import BadRequest
from ..config.identity import derived_id
from ..store.draft import Draft
from ..store.layout import ENVIRONMENTS
from ..store.records import (
    Edited,
    append_record,
    objects_in,
    pin_id,
    position_of,
    raw_record,
    touch,
)
from ..store.state_store import StateStore


def create_environment(
    store: StateStore, name: str, *, copy_of: str | None = None, immutable: bool = False
) -> Edited:
    with store.edit(f"Created the environment '{name}'.") as draft:
        environments, stack = draft.environments, draft.before
        _refuse_taken(draft, name)
        record: dict[str, Any] = {"name": name, "variables": {}}
        if immutable:
            record["immutable"] = True
        if copy_of:
            original = raw_record(stack.environment(copy_of), stack.environments, environments)
            record["variables"] = deepcopy(original.get("variables") or {})
        taken = {environment.id for environment in stack.environments}
        append_record(environments, record, derived_id("environment", name, taken))
    return Edited.by(draft)


def use_environment(store: StateStore, name: str) -> str | None:
    """Make it the active one in this checkout. Returns the name of the one that was."""
    with store.edit(f"The environment '{name}' is active.") as draft:
        draft.require_readable(ENVIRONMENTS)
        previous = draft.before.active_environment
        draft.local["activeEnvironment"] = draft.before.environment(name).name
    return previous.name if previous else None


def rename_environment(store: StateStore, name: str, new_name: str) -> Edited:
    with store.edit("") as draft:
        environments, stack = draft.environments, draft.before
        environment = stack.environment(name)
        draft.message = f"Renamed the environment '{environment.name}' to '{new_name}'."
        _refuse_taken(draft, new_name)
        record = raw_record(environment, stack.environments, environments)
        pin_id(record, environment.id)
        record["name"] = new_name
        touch(record)
        links = [link for s in objects_in(draft.all_services) for link in _links(s)]
        for holder in (*links, draft.local, *personal_variables(draft)):
            for key in ("reference", "activateOn", "activeEnvironment", "environment"):
                if holder.get(key) == environment.name:
                    holder[key] = new_name
    return Edited.by(draft)


def remove_environment(store: StateStore, name: str) -> Edited:
    with store.edit("") as draft:
        environments, stack = draft.environments, draft.before
        environment = stack.environment(name)
        draft.message = f"Removed the environment '{environment.name}'."
        if environment.immutable:
            raise BadRequest(
                f"The environment '{environment.name}' is immutable, so it can't be removed.",
                'Take "immutable" off it in environments.json first.',
                field="name",
            )
        users = [
            stack.label(service)
            for service in stack.services
            if any(stack.find_environment(k.reference) is environment for k in service.environments)
        ]
        has_twin = sum(other.name == environment.name for other in stack.environments) > 1
        if users and not has_twin:
            raise BadRequest(
                f"The environment '{environment.name}' is referenced by {', '.join(users)}.",
                'Remove it from their "environments" in services.json first.',
                field="name",
            )
        del environments[position_of(environment, stack.environments)]
        if stack.active_environment is environment and not has_twin:
            if draft.local.pop("activeEnvironment", None):
                draft.local["removedEnvironment"] = environment.id
            others = (f"'{e.name}'" for e in stack.environments if e is not environment)
            draft.warnings.append(f"It was the active one; now {next(others, 'none')} is.")
    return Edited.by(draft)


def personal_variables(draft: Draft) -> list[dict[str, Any]]:
    overrides = draft.local.get("overrides")
    return objects_in(overrides.get("variables")) if isinstance(overrides, dict) else []


def _links(service: dict[str, Any]) -> list[dict[str, Any]]:
    return objects_in(service.get("environments"))


def _refuse_taken(draft: Draft, name: str) -> None:
    if draft.before.find_environment(name):
        raise BadRequest(
            f"There is already an environment named '{name}'.", "Choose another name.", field="name"
        )
