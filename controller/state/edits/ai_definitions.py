"""Adding, replacing and removing a scenario or an enterprise as a whole."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from shlex import quote
from typing import Any

from ....core.errors import BadRequest, InvalidState
from ....core.logs.masking import MASK, Masker
from ..config.ai_definitions import (
    SCENARIO,
    D,
    Definition,
    Kind,
    entries_in,
    find_entry,
    masked,
    read_entries,
)
from ..config.ai_schedules import take_out
from ..config.identity import derived_id
from ..config.problems import refusal
from ..config.validation import Findings, field_names
from ..models.base import Model
from ..models.scenario import FROM_THE_RUN, Node
from ..secrets.known_secrets import masker_of
from ..store.records import Edited, child, objects_in, pin_id
from ..store.state_store import StateStore

_OURS = ("id", "createdAt", "updatedAt", "problem")  # a listing has them; an edit can't set them


def add_definition(store: StateStore, kind: Kind[D], given: Mapping[str, Any]) -> Edited:
    masker = masker_of(store)
    with store.edit(f"Added the {kind.noun} '{str(given.get('name')).strip()}'.") as draft:
        written = child(draft.settings, kind.key, list)
        entries = entries_in(kind, written)
        record = _to_store(kind, given, {}, written, masker)
        _require_free(kind, record["name"], entries)
        own_id = derived_id(kind.noun, record["name"], {entry.id for entry in entries})
        now = _now()
        written.append({"id": own_id, **record, "createdAt": now, "updatedAt": now})
    return Edited.by(draft)


def replace_definition(
    store: StateStore, kind: Kind[D], reference: str, given: Mapping[str, Any]
) -> Edited:
    """Its id stays, as do its name if none is given, and keys that we don't know."""
    masker = masker_of(store)
    with store.edit(f"Changed the {kind.noun} '{reference}'.") as draft:
        written = child(draft.settings, kind.key, list)
        entries = entries_in(kind, written)
        entry = find_entry(kind, entries, reference)
        old = entry.raw if isinstance(entry.raw, dict) else {}
        record = _to_store(kind, {"name": entry.name, **given}, old, written, masker)
        record |= {key: old[key] for key in _OURS if key in old}
        record = {key: record[key] for key in (*old, *record) if key in record}
        if record["name"] != entry.name:
            _require_free(kind, record["name"], [each for each in entries if each is not entry])
            pin_id(record, entry.id)
        if record != old and "updatedAt" in record:
            record["updatedAt"] = _now()
        written[entry.index] = record
        draft.message = f"Changed the {kind.noun} '{record['name']}'."
    return Edited.by(draft)


def remove_definition(store: StateStore, kind: Kind[D], reference: str) -> Edited:
    # Taking one away can't do harm, but it renumbers the problems of those that have no name.
    with store.edit(f"Removed the {kind.noun} '{reference}'.", validate=False) as draft:
        written = child(draft.settings, kind.key, list)
        entry = find_entry(kind, entries_in(kind, written), reference)
        del written[entry.index]
        if kind is SCENARIO:  # or the next one of that name would inherit its schedule
            with suppress(InvalidState):
                take_out(draft.local, {entry.id, entry.name.strip()})
        draft.message = f"Removed the {kind.noun} '{entry.name}'."
    return Edited.by(draft)


@contextmanager
def current_definition(
    store: StateStore, kind: Kind[D], reference: str
) -> Iterator[dict[str, Any]]:
    """Yield a valid one with its defaults, to change and replace under one lock."""
    with store.folder.locked(writing=True):
        entry = find_entry(kind, read_entries(store, kind), reference)
        entry.valid()
        yield entry.shown(Masker(()))


def change_definition(
    store: StateStore, kind: Kind[D], reference: str, changes: Mapping[str, Any]
) -> Edited:
    """Set some top-level fields, and leave the rest."""
    with current_definition(store, kind, reference) as design:
        return replace_definition(store, kind, design["id"], design | dict(changes))


def _to_store(
    kind: Kind[D], given: Mapping[str, Any], old: dict[str, Any], stored: list[Any], masker: Masker
) -> dict[str, Any]:
    record = {key: deepcopy(value) for key, value in given.items() if key not in _OURS}
    if isinstance(record.get("name"), str):
        record["name"] = record["name"].strip()
    if masked(stored, masker) != stored:  # otherwise a row of stars hides nothing
        record = _unmasked(record, old, masker, "")
    findings = Findings()
    if not (design := findings.validate(kind.model, record, f"the {kind.noun}")):
        raise refusal(findings.problems, of_a_change=True)
    return _sparse(design, record, old) | {"name": design.name}


def _unmasked(value: Any, old: Any, masker: Masker, path: str) -> Any:
    """A text that comes back just as it was shown keeps the secret that was hidden in it."""
    if isinstance(value, dict):
        before = old if isinstance(old, dict) else {}
        return {k: _unmasked(v, before.get(k), masker, f"{path}.{k}") for k, v in value.items()}
    if isinstance(value, list):
        befores = _counterparts(value, old)
        return [_unmasked(v, befores[i], masker, f"{path}[{i}]") for i, v in enumerate(value)]
    if not isinstance(value, str) or MASK not in value:
        return value
    if isinstance(old, str) and value in (old, masker.mask_text(old)):
        return old
    if MASK not in re.findall(r"\*+", value):  # a longer row of stars is the author's own
        return value
    raise BadRequest(
        f"{path[1:]} would store {MASK} in place of the secret that it hides.",
        "Take it out: a prompt is committed, so it is no place for a secret.",
        field=path[1:],
    )


def _counterparts(items: list[Any], old: Any) -> list[Any]:
    """What each item was before: the one with its id, or else the one in its place."""
    by_id = {str(raw.get("id")): raw for raw in objects_in(old)}
    by_place = dict(enumerate(old)) if isinstance(old, list) else {}
    return [
        by_id.get(str(item["id"])) if isinstance(item, dict) and "id" in item else by_place.get(i)
        for i, item in enumerate(items)
    ]


def _sparse(model: Model, given: dict[str, Any], old: Any) -> dict[str, Any]:
    """Without the defaults that the author left out, so that the file's diff is the edit alone."""
    old = old if isinstance(old, dict) else {}
    known = field_names(type(model))
    # An editor lists what a node leaves to the run. The rest is its own, even at the default.
    if isinstance(model, Node) and isinstance(unset := given.pop("unset", None), list):
        old = {k: v for k, v in (old | dict.fromkeys(FROM_THE_RUN)).items() if k not in unset}
    kept = {k: v for k, v in old.items() if k not in known and k not in given}
    kept |= {k: v for k, v in given.items() if k not in known and v is not None}
    record: dict[str, Any] = {}
    for key, (name, info) in zip(known, type(model).model_fields.items(), strict=True):
        value = getattr(model, name)
        if key not in given or (isinstance(value, Model) and not given[key]):
            continue
        if isinstance(value, Model):
            record[key] = _sparse(value, given[key], old.get(key))
        elif isinstance(value, list) and value and isinstance(value[0], Model):
            parts = zip(value, given[key], _counterparts(given[key], old.get(key)), strict=True)
            record[key] = [_sparse(*part) for part in parts]
        elif key in (*old, "x", "y") or value != info.get_default(call_default_factory=True):
            record[key] = int(value) if isinstance(value, float) and value.is_integer() else value
    record |= kept
    return {key: record[key] for key in (*old, *record) if key in record}


def _require_free(kind: Kind[D], name: str, others: Sequence[Definition[D]]) -> None:
    if any(name in (other.name.strip(), other.id) for other in others):
        raise BadRequest(
            f"The name '{name}' is taken by another {kind.noun}.",
            f"Choose another, or change that one with: runeya {kind.noun} set {quote(name)} FILE",
            field="name",
        )


def _now() -> int:
    return round(time.time() * 1000)
