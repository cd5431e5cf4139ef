"""Setting and unsetting the variables of an environment, and personal ones."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from shlex import quote
from typing import Any

from ....core.errors import NotFound, unknown_name
from ..config.identity import derived_id
from ..store.draft import Draft
from ..store.layout import LOCAL
from ..store.records import Edited, append_record, child, raw_record, touch
from ..store.state_store import StateStore
from .environments import personal_variables
from .variable_table import ids_of, is_secret_by_default, put_variable, stored_value, use_command

FIRST_ENVIRONMENT = "default"


def set_variables(
    store: StateStore,
    values: Mapping[str, str],
    *,
    environment: str | None = None,
    secret: bool | None = None,
    commands: bool = False,
) -> Edited:
    """In the active environment unless one is named. With none at all, one is created.

    With `commands`, each value is a command that prints the secret.
    """
    with store.edit("") as draft:
        if not draft.environments and environment in (None, FIRST_ENVIRONMENT):
            first = {"name": FIRST_ENVIRONMENT, "variables": {}}
            append_record(draft.environments, first, derived_id("environment", FIRST_ENVIRONMENT))
            record = draft.environments[0]
        else:
            record = _environment_record(draft, environment)
        unchanged, table = deepcopy(record), child(record, "variables", dict)
        for key, value in values.items():
            ids = ids_of(table, key)
            if commands:
                name = ids[-1] if ids else key
                if not isinstance(table.get(name), dict):
                    table[name] = {"key": key}
                use_command(table[name], value)
                continue
            olds = map(table.get, ids)
            sealed = is_secret_by_default(draft, key, value, olds) if secret is None else secret
            put_variable(draft, table, ids, key, value, secret=sealed)
        if record != unchanged:
            touch(record)
        draft.message = f"Set {', '.join(values)} in the environment '{record.get('name')}'."
    return Edited.by(draft)


def unset_variables(
    store: StateStore, keys: Sequence[str], *, environment: str | None = None
) -> Edited:
    with store.edit("") as draft:
        record = _environment_record(draft, environment)
        table, name = child(record, "variables", dict), record.get("name")
        for key in dict.fromkeys(keys):
            if not (ids := ids_of(table, key)):
                known = (e.get("key", i) if isinstance(e, dict) else i for i, e in table.items())
                raise _no_such(key, known, f"'{name}' has none; try --env or --personal.")
            for variable_id in ids:
                del table[variable_id]
        touch(record)
        draft.message = f"Unset {', '.join(keys)} in the environment '{name}'."
    return Edited.by(draft)


def set_personal_variables(
    store: StateStore,
    values: Mapping[str, str],
    *,
    environment: str | None = None,
    service: str | None = None,
    secret: bool | None = None,
    commands: bool = False,
) -> Edited:
    """For every environment and service, unless one is named."""
    with store.edit(f"Set {', '.join(values)} for this checkout alone.") as draft:
        entries = child(child(draft.local, "overrides", dict), "variables", list)
        for key, value in values.items():
            matches: list[dict[str, Any]] = _personal(draft, key, environment, service)
            if not matches:
                matches = [{"key": key} | _scope(draft, environment, service)]
                entries.append(matches[0])
            if commands:
                for entry in matches:
                    use_command(entry, value)
                continue
            sealed = is_secret_by_default(draft, key, value, matches) if secret is None else secret
            for entry in matches:
                stored = stored_value(draft, entry, key, value, secret=sealed, personal=True)
                entry.update(value=stored, secret=sealed)
                entry.pop("command", None)
    return Edited.by(draft)


def unset_personal_variables(
    store: StateStore,
    keys: Sequence[str],
    *,
    environment: str | None = None,
    service: str | None = None,
) -> Edited:
    """With no environment or service named, whatever their scope."""
    with store.edit(f"Unset your own {', '.join(keys)}.") as draft:
        entries = child(child(draft.local, "overrides", dict), "variables", list)
        for key in dict.fromkeys(keys):
            doomed = [entry for entry in personal_variables(draft) if entry.get("key") == key]
            if environment or service:
                doomed = _personal(draft, key, environment, service)
            if not doomed:
                known = (e.get("key") for e in personal_variables(draft) if e.get("key") != key)
                raise _no_such(key, known, "See your own with: runeya env list")
            entries[:] = [entry for entry in entries if entry not in doomed]
    return Edited.by(draft)


def _environment_record(draft: Draft, name: str | None) -> dict[str, Any]:
    environments, stack = draft.environments, draft.before
    draft.require_readable(LOCAL)  # it says which one is active
    environment = stack.environment(name) if name else stack.active_environment
    if environment is None:
        raise NotFound("There is no environment yet.", "Create one with: runeya env create NAME")
    return raw_record(environment, stack.environments, environments)


def _scope(draft: Draft, environment: str | None, service: str | None) -> dict[str, str]:
    stack = draft.before
    scope = {"environment": stack.environment(environment).name} if environment else {}
    return scope | ({"service": stack.label(stack.service(service))} if service else {})


def _personal(
    draft: Draft, key: str, environment: str | None, service: str | None
) -> list[dict[str, Any]]:
    stack = draft.before

    def meaning(environment: Any, service: Any) -> tuple[object, object]:
        found = stack.find_environment(str(environment)), stack.find_service(str(service))
        return (
            (found[0].id if found[0] else environment) if environment else None,
            (found[1].id if found[1] else service) if service else None,
        )

    return [
        entry
        for entry in personal_variables(draft)
        if entry.get("key") == key
        and meaning(entry.get("environment"), entry.get("service")) == meaning(environment, service)
    ]


def _no_such(key: str, known: Iterable[Any], otherwise: str) -> NotFound:
    error = unknown_name("variable", key.partition("=")[0], map(str, known), otherwise)
    if "=" in key:
        error.fix = f"Give the key alone: runeya env unset {quote(key.partition('=')[0])}"
    error.field = "key"
    return error
