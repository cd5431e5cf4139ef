"""Every place where the files name a service, so that a rename or a removal can follow it."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..models.service import Service
from ..store.draft import Draft
from ..store.records import objects_in

# Takes a name as written and the service that wrote it, if any; gives the name to write instead.
Rewrite = Callable[[str, Service | None], str]

_ADDRESS = re.compile(
    r"(?<!\\)(\{\{[ \t]*services\.)([^{}\n]{1,400}?)(\.(?:port|url|host|ports\.[^{}\n]+)[ \t]*\}\})"
)


def follow_renames(draft: Draft, renamed: Mapping[str, tuple[str, str]]) -> None:
    """Keep each mention's meaning, given the new (project, name) of some services, by id."""
    stack = draft.before
    names = {s.id: (stack.project_of(s).name, s.name) for s in stack.services} | dict(renamed)
    bearers = Counter(name for _, name in names.values())

    def rewrite(written: str, near: Service | None) -> str:
        target = stack.find_service(written, near)
        if target is None or written == target.id:
            return written
        project, name = names[target.id]
        home = names[near.id][0] if near else None
        is_clear = bearers[name] == 1 or home == project
        return name if is_clear and "/" not in written else f"{project}/{name}"

    _rewrite_shared(draft, rewrite)
    overrides = draft.local.get("overrides")
    if isinstance(overrides, dict):
        for part in ("ports", "agents"):
            if isinstance(table := overrides.get(part), dict):
                overrides[part] = {rewrite(name, None): value for name, value in table.items()}
        if isinstance(synced := overrides.get("sync"), list):
            overrides["sync"] = [rewrite(str(name), None) for name in synced]
        for variable in objects_in(overrides.get("variables")):
            variable.update(_in_addresses(draft, variable, rewrite, None))
            if variable.get("service"):
                variable["service"] = rewrite(str(variable["service"]), None)


def mentioners(draft: Draft, ids: Collection[str]) -> dict[str | None, Service]:
    """Which of the services `ids` is named by which other, by label. None is an environment."""
    stack = draft.before
    found: dict[str | None, Service] = {}

    def note(written: str, near: Service | None) -> str:
        target = stack.find_service(written, near)
        if target and target.id in ids and not (near and near.id in ids):
            found[stack.label(near) if near else None] = target
        return written

    _rewrite_shared(draft, note)
    return found


def dependencies_of(raw: Mapping[str, Any]) -> list[Any]:
    written = raw.get("dependsOn") or []
    return written if isinstance(written, list) else [written]


def dependency_name(entry: Any) -> str:
    return str(entry.get("service") if isinstance(entry, dict) else entry)


def _rewrite_shared(draft: Draft, rewrite: Rewrite) -> None:
    for service, raw in zip(draft.before.services, draft.all_services, strict=False):
        if not isinstance(raw, dict):
            continue
        raw.update(_in_addresses(draft, raw, rewrite, service))
        entries = dependencies_of(raw)
        for index, entry in enumerate(entries):
            if (name := rewrite(dependency_name(entry), service)) != dependency_name(entry):
                entries[index] = {**entry, "service": name} if isinstance(entry, dict) else name
                raw["dependsOn"] = entries
    for raw in objects_in(draft.environments) + objects_in(draft.projects):
        raw.update(_in_addresses(draft, raw, rewrite, None))


def _in_addresses(draft: Draft, value: Any, rewrite: Rewrite, near: Service | None) -> Any:
    def replace(match: re.Match[str]) -> str:
        name, replica = match[2], ""
        stem, _, number = name.rpartition(".")
        if number.isdecimal() and not draft.before.matching_services(name, near):
            name, replica = stem, f".{number}"
        return match[1] + rewrite(name, near) + replica + match[3]

    if isinstance(value, dict):
        return {key: _in_addresses(draft, item, rewrite, near) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_addresses(draft, item, rewrite, near) for item in value]
    return _ADDRESS.sub(replace, value) if isinstance(value, str) and "{{" in value else value
