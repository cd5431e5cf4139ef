"""A service's own secrets: its `envSecrets`, or an override for one environment."""

from copy import deepcopy
from typing import Any

from ....core.errors import unknown_name
from ..store.draft import Draft
from ..store.records import Edited, child, objects_in, raw_record, touch
from ..store.state_store import StateStore
from .variable_table import ids_of, is_secret_by_default, put_variable, stored_value


def set_secret(
    store: StateStore, service: str, key: str, value: str, *, environment: str | None = None
) -> Edited:
    """With `environment`, it applies only while that one is active."""
    with store.edit("") as draft:
        label = draft.before.label(draft.before.service(service))
        draft.message = f"Set the secret {key} of '{label}'."
        record = _service_record(draft, service)
        unchanged = deepcopy(record)
        if environment:
            _set_override(draft, record, environment, key, value)
        else:
            _put_secret(draft, record, key, value)
            if isinstance(plain := record.get("env"), dict) and key in plain:
                draft.hide(str(plain.pop(key)))
                draft.warnings.append(f"The secret takes the place of {key} in the service's env.")
        if record != unchanged:
            touch(record)
    return Edited.by(draft)


def remove_secret(
    store: StateStore, service: str, key: str, *, environment: str | None = None
) -> Edited:
    with store.edit("") as draft:
        label = draft.before.label(draft.before.service(service))
        draft.message = f"Removed the secret {key} of '{label}'."
        record = _service_record(draft, service)
        unchanged = deepcopy(record)
        known = [str(entry.get("key")) for entry in objects_in(record.get("envSecrets"))]
        if environment:
            for link in _links(draft, record, environment):
                for variable_id in _override_ids(draft, link, key):
                    del link["overrides"][variable_id]
        elif key in known:
            kept = [
                e for e in record["envSecrets"] if not isinstance(e, dict) or e.get("key") != key
            ]
            record["envSecrets"] = kept
            if not kept:
                del record["envSecrets"]
        if record == unchanged:
            fix = "An environment's secret is removed with: runeya env unset KEY"
            error = unknown_name("secret", key, set(known) - {key}, fix)
            error.field = "key"
            raise error
        touch(record)
    return Edited.by(draft)


def encrypt_new_secrets(draft: Draft, record: dict[str, Any], before: dict[str, Any]) -> None:
    """Move the secrets among the values that a service's `env` has gained to its `envSecrets`."""
    env, old = record.get("env"), before.get("env")
    if not isinstance(env, dict):
        return
    for key, value in list(env.items()):
        is_new = isinstance(value, str) and not (isinstance(old, dict) and old.get(key) == value)
        if is_new and is_secret_by_default(draft, key, value):
            _put_secret(draft, record, key, env.pop(key))
            if not env:
                del record["env"]


def _put_secret(draft: Draft, record: dict[str, Any], key: str, value: str) -> None:
    entries = child(record, "envSecrets", list)
    personal = any(record is each for own in draft.service_lists[1:] for each in own)
    if not any(entry.get("key") == key for entry in objects_in(entries)):
        entries.append({"key": key})
    for entry in objects_in(entries):
        if entry.get("key") == key:
            entry["value"] = stored_value(draft, entry, key, value, secret=True, personal=personal)


def _service_record(draft: Draft, name: str) -> dict[str, Any]:
    services, stack = draft.all_services, draft.before
    return raw_record(stack.service(name), stack.services, services)


def _set_override(
    draft: Draft, record: dict[str, Any], environment: str, key: str, value: str
) -> None:
    if not (links := _links(draft, record, environment)):
        name = draft.before.environment(environment).name
        links = [{"reference": name, "activateOn": name}]
        child(record, "environments", list).extend(links)
    holders = [link for link in links if _override_ids(draft, link, key)]
    for link in holders or links[-1:]:
        ids = _override_ids(draft, link, key)
        put_variable(draft, child(link, "overrides", dict), ids, key, value, secret=True)


def _links(draft: Draft, record: dict[str, Any], environment: str) -> list[dict[str, Any]]:
    found = draft.before.find_environment(environment)
    names = (found.name, found.id) if found else (environment,)
    return [k for k in objects_in(record.get("environments")) if k.get("activateOn") in names]


def _override_ids(draft: Draft, link: dict[str, Any], key: str) -> list[str]:
    referenced = draft.before.find_environment(str(link.get("reference")))
    implied = {i: v.key for i, v in referenced.variables.items()} if referenced else {}
    return ids_of(child(link, "overrides", dict), key, implied) if link.get("overrides") else []
