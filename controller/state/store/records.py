"""Changing the raw JSON of a record, with as little else disturbed as can be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ....core.errors import BadRequest, InvalidState
from ..config.identity import timestamp
from ..config.validation import field_names, nearest_field
from ..models.base import Model
from ..models.health_check import HealthCheck
from .draft import Draft


@dataclass(frozen=True, slots=True)
class Edited:
    """What an operation has to tell its user."""

    message: str
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def by(cls, draft: Draft) -> "Edited":
        return cls(draft.message, draft.warnings)


def position_of(record: object, records: Sequence[object]) -> int:
    return next(index for index, other in enumerate(records) if other is record)


def raw_record(record: object, records: Sequence[object], raw: list[Any]) -> dict[str, Any]:
    """The JSON object that `record`, one of `records`, was read from."""
    found = raw[position_of(record, records)]
    if not isinstance(found, dict):
        raise InvalidState("This entry is not a JSON object.", "Remove it, and add it again.")
    return found


def append_record(raw: list[Any], record: dict[str, Any], record_id: str) -> None:
    """A file whose author leaves out ids and times gets none from us either."""
    if not raw or any("createdAt" in other for other in objects_in(raw)):
        now = timestamp()
        record = {"id": record_id, **record, "createdAt": now, "updatedAt": now}
    raw.append(record)


def touch(record: dict[str, Any]) -> None:
    if "updatedAt" in record:
        record["updatedAt"] = timestamp()


def pin_id(record: dict[str, Any], record_id: str) -> None:
    """Write down a derived id, before the name that it derives from changes."""
    if not record.get("id"):
        rest = {key: value for key, value in record.items() if key != "id"}
        record.clear()
        record.update(id=record_id, **rest)


def objects_in(value: Any) -> list[dict[str, Any]]:
    """The objects in an array or an object of them, whatever else an invalid file has there."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [item for item in items if isinstance(item, dict)]


def child(parent: dict[str, Any], key: str, kind: type[dict] | type[list]) -> Any:
    """The object or array under `key`, made if there is none."""
    if not parent.get(key):
        parent[key] = kind()
    if not isinstance(parent[key], kind):
        shape = "an object" if kind is dict else "an array"
        raise InvalidState(f"{key} must be {shape}.", "See where with: runeya check", field=key)
    return parent[key]


def apply_changes(record: dict[str, Any], changes: Mapping[str, Any], model: type[Model]) -> None:
    """Set each field, or remove it where the value is None. `env.KEY` reaches inside a field."""
    for path, value in changes.items():
        name, _, inner = path.partition(".")
        if value is not None or name not in record:
            _refuse_unknown(name, model)
        target = record
        if inner:
            if name == "healthCheck" and value is not None:
                _refuse_unknown(inner, HealthCheck)
            elif name not in ("env", "healthCheck"):
                raise BadRequest(f"{name} is set as a whole.", "Give its JSON.", field=name)
            _expand_shorthand(record, name)
            target = child(record, name, dict)
        if value is None:
            target.pop(inner or name, None)
        else:
            target[inner or name] = value
        if inner and not target:
            del record[name]


def _expand_shorthand(record: dict[str, Any], name: str) -> None:
    written = record.get(name)
    if name == "healthCheck" and isinstance(written, str):
        record[name] = {"type": written}
    elif name == "env" and isinstance(written, list):
        pairs = (str(item).partition("=") for item in written)
        record[name] = {key: value for key, _, value in pairs}


def _refuse_unknown(name: str, model: type[Model]) -> None:
    if name not in (known := field_names(model)):
        guess = nearest_field(name, known)
        fix = f"Did you mean '{guess}'?" if guess else f"The fields are {', '.join(known)}."
        raise BadRequest(f"There is no field named '{name}'.", fix, field=name)
