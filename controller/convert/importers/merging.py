"""Putting what was read into the state files: all of it or nothing, and no edit lost."""

import hashlib
import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import Any

from ...state.config.identity import derived_id
from ...state.edits.variable_table import ids_of, put_variable, stored_value
from ...state.models.ciphertext import is_ciphertext
from ...state.secrets.cipher import KEY_BYTES, encrypt
from ...state.secrets.keyring import Keyring
from ...state.store.draft import Draft
from ...state.store.records import append_record, child, objects_in, raw_record, touch
from ...state.store.state_store import StateStore
from .finishing import Finished, Values, finish
from .proposal import Reading

MARK = "x-imported"
_IDENTITY = ("id", "projectId", "createdAt", "updatedAt")
_HIDDEN = "********"
_FIRST_ENVIRONMENT = "dev"


class Change(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    KEPT = "kept"  # it differs from the source, and someone's edit would be lost


@dataclass(slots=True)
class Outcome:
    """Holds no secret, neither plain nor encrypted."""

    services: list[dict[str, Any]] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # parallel to `services`
    environment: str | None = None
    variables: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Import:
    def __init__(
        self,
        store: StateStore,
        readings: Sequence[Reading],
        exported: Collection[str],
        *,
        force: bool = False,
    ) -> None:
        self._store, self._readings, self._force = store, readings, force
        self._services = [done for reading in readings for done in finish(reading, exported)]
        self._values: list[Values] = []
        for reading in (reading for reading in readings if reading.variables):
            self._values.append(values := Values(reading, reading.source.label, {}, exported))
            for key, text in reading.variables.items():
                values.add(key, text)
        self._message = f"Imported {', '.join(reading.source.label for reading in readings)}."

    def rehearse(self) -> Outcome:
        """What `carry_out` would do. Nothing is written."""
        self._store.inspect()  # refuses a newer schema
        with self._store.folder.locked(writing=False):
            draft = _Rehearsal(self._store.folder, self._message)
            outcome = self._apply(draft)
            draft.refuse_new_problems()
        return self._with_warnings(outcome, draft)

    def carry_out(self) -> Outcome:
        self.rehearse()  # so that a refusal leaves no folder and no key behind
        with self._store.edit(self._message) as draft:
            outcome = self._apply(draft)
        self._store.seed()
        return self._with_warnings(outcome, draft)

    def _with_warnings(self, outcome: Outcome, draft: Draft) -> Outcome:
        read = (warning for reading in self._readings for warning in reading.warnings)
        outcome.warnings = list(dict.fromkeys([*read, *outcome.warnings, *draft.warnings]))
        return outcome

    def _apply(self, draft: Draft) -> Outcome:
        outcome, keyring = Outcome(), self._store.keyring()
        services, stack = draft.services, draft.before
        home, taken = stack.projects[0].id, {service.id for service in stack.services}
        present = {
            service.name: raw
            for service, raw in zip(stack.services, services, strict=False)  # no personal one
            if isinstance(raw, dict) and (service.project_id == home or _origin(raw))
        }
        self._add_environments(draft)
        for wanted in self._services:
            name = wanted.record["name"]
            if (record := present.pop(name, None)) is None:
                append_record(services, _sealed(draft, wanted, {}), derived_id(home, name, taken))
                record, change = services[-1], Change.ADDED
            else:
                change = self._update(draft, keyring, record, wanted, outcome)
            outcome.services.append(_shown(record))
            outcome.changes.append(change)
        for reading in self._readings:
            label = reading.source.label
            outcome.warnings += (
                f"'{name}' is no longer in {label}. To remove it: runeya service rm {name}"
                for name, record in present.items()
                if _origin(record) == label
            )
            if reading.shared_env_file:
                _refer_to(label, services, outcome)
        for values in self._values:
            self._put_variables(draft, keyring, values, outcome)
        return outcome

    def _add_environments(self, draft: Draft) -> None:
        """Create those that services name. The first is the active one, so it gets no overlay."""
        names = [name for wanted in self._services for name in wanted.overlay_secrets]
        if names and not draft.before.environments:
            names.insert(0, "default" if _FIRST_ENVIRONMENT in names else _FIRST_ENVIRONMENT)
        for name in dict.fromkeys(names):
            if not draft.before.find_environment(name):
                record = {"name": name, "variables": {}}
                append_record(draft.environments, record, derived_id("environment", name))

    def _update(
        self,
        draft: Draft,
        keyring: Keyring,
        record: dict[str, Any],
        wanted: Finished,
        outcome: Outcome,
    ) -> Change:
        content = _content(record)
        stored = {
            e.get("key"): str(e.get("value")) for e in objects_in(content.pop("envSecrets", 0))
        }
        opened = {key: keyring.open(ciphertext) for key, ciphertext in stored.items()}
        opened_content = json.loads(json.dumps(content), object_hook=partial(_opened, keyring))
        if opened_content == _with_overlay_secrets(wanted, lambda _, secret: secret) and (
            opened == wanted.secrets
        ):
            return Change.UNCHANGED
        if not self._force and record.get(MARK) != _mark(wanted.origin, record):
            ours = _origin(record) == wanted.origin
            outcome.warnings.append(
                f"'{wanted.record['name']}' is kept as it is, since it "
                f"{'was edited after its import' if ours else 'did not come'} from "
                f"{wanted.origin}. To replace it, import with --force."
            )
            return Change.KEPT
        identity = {key: record[key] for key in _IDENTITY if key in record}
        fresh = _sealed(draft, wanted, stored)
        record.clear()
        record.update({"id": identity["id"]} if "id" in identity else {}, **fresh | identity)
        touch(record)
        return Change.UPDATED

    def _put_variables(
        self, draft: Draft, keyring: Keyring, values: Values, outcome: Outcome
    ) -> None:
        environments, stack = draft.environments, draft.before
        if active := stack.active_environment:
            record = raw_record(active, stack.environments, environments)
        else:
            name = _FIRST_ENVIRONMENT
            record = {"name": name, "variables": {}}
            append_record(environments, record, derived_id("environment", name))
            record = environments[-1]
        outcome.environment = record["name"]
        present = {
            v.key: (keyring.open(v.value) if v.secret else v.value, v.secret)
            for v in (active.variables.values() if active else ())
        }
        for key, value in (values.plain | values.secrets).items():
            old, was_secret = present.get(key, (None, False))
            secret = bool(value) and (key in values.secrets or was_secret)
            if key not in present or (self._force and old != value):
                table = child(record, "variables", dict)
                if was_secret and not secret:
                    for variable_id in ids_of(table, key):
                        del table[variable_id]
                put_variable(draft, table, ids_of(table, key), key, value, secret=secret)
                touch(record)
            elif old != value:
                outcome.warnings.append(
                    f"{key} keeps the other value that it has in the environment "
                    f"'{outcome.environment}'. To replace it, import with --force."
                )
                continue
            outcome.variables.append(
                {"key": key, "value": _HIDDEN if secret else value, "secret": secret}
            )


class _Rehearsal(Draft):
    def seal(self, secret: str, *, replacing: object = None, personal: bool = False) -> str:
        """A well-formed ciphertext of nothing in particular, for which no key is made."""
        return encrypt(bytes(KEY_BYTES), _HIDDEN)


def _opened(keyring: Keyring, entry: dict[str, Any]) -> dict[str, Any]:
    is_secret = entry.get("secret") is True
    return entry | {"value": keyring.open(str(entry.get("value")))} if is_secret else entry


def _with_overlay_secrets(wanted: Finished, store: Callable[[str, str], str]) -> dict[str, Any]:
    record = json.loads(json.dumps(wanted.record))
    for link in record.get("environments", ()):
        for key, secret in wanted.overlay_secrets[link["reference"]].items():
            link["overrides"][key] = {"value": store(key, secret), "secret": True}
    return record


def _sealed(draft: Draft, wanted: Finished, old: dict[Any, str]) -> dict[str, Any]:
    record = _with_overlay_secrets(wanted, lambda k, v: stored_value(draft, {}, k, v, secret=True))
    if wanted.secrets:
        record["envSecrets"] = [
            {"key": key, "value": stored_value(draft, {"value": old.get(key)}, key, v, secret=True)}
            for key, v in wanted.secrets.items()
        ]
    return {**record, MARK: _mark(wanted.origin, record)}


def _content(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in (*_IDENTITY, MARK)}


def _mark(origin: str, record: dict[str, Any]) -> str:
    """Tells later whether the record was edited. It covers ciphertexts, so it betrays no secret."""
    digest = hashlib.sha256(json.dumps(_content(record), sort_keys=True).encode()).hexdigest()
    return f"{origin}#{digest[:12]}"


def _origin(record: dict[str, Any]) -> str:
    return str(record.get(MARK, "")).rpartition("#")[0]


def _shown(record: dict[str, Any]) -> dict[str, Any]:
    def hide(entry: dict[str, Any]) -> dict[str, Any]:
        return {
            k: _HIDDEN if isinstance(v, str) and is_ciphertext(v) else v for k, v in entry.items()
        }

    # The mark and the times are left out, as they differ from one rehearsal to the next.
    shown = {k: v for k, v in record.items() if k not in (MARK, "createdAt", "updatedAt")}
    return json.loads(json.dumps(shown), object_hook=hide)


def _refer_to(label: str, services: list[Any], outcome: Outcome) -> None:
    for record in objects_in(services):
        listed = record.get("envFiles") or []
        listed = listed if isinstance(listed, list) else [listed]
        if label not in listed:
            record["envFiles"] = [*listed, label]
            touch(record)
        outcome.services.append(_shown(record))
        outcome.changes.append(Change.UNCHANGED if label in listed else Change.UPDATED)
    if not services:
        outcome.warnings.append(
            f"No service is there to read {label}. Import it again once there are some."
        )
