"""What differs between two versions of a file, by record and field, with secrets masked."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ....core.logs.masking import MASK, Masker
from ....core.protocol.wire import Wire
from ..models.ciphertext import CIPHERTEXT, is_ciphertext
from ..store.layout import ENVIRONMENTS, PROJECTS, SERVICES
from .commit import Op
from .screening import is_secret_field

_KINDS = {
    PROJECTS: "project",
    SERVICES: "service",
    ENVIRONMENTS: "environment",
    "logParsers": "parser",
    "scenarios": "scenario",
    "enterprises": "enterprise",
}
_BOOKKEEPING = frozenset({"createdAt", "updatedAt"})
_NAMES = frozenset({"id", "name", "key", "projectId", "agentId", "reference", "activateOn"})
_LABELS = ("name", "key", "label", "service", "firstName", "activateOn", "id")
_BY_ID = frozenset({"variables", "overrides"})
_ABSENT: Any = object()


@dataclass(frozen=True, slots=True)
class Difference(Wire):
    op: Op
    file: str
    kind: str | None = None  # "service", "environment" and so on; None for the file's own fields
    name: str | None = None
    field: str | None = None  # such as "env.DEBUG"; None for the whole record
    before: str | None = None
    after: str | None = None


@dataclass(frozen=True, slots=True)
class _Secret:
    """Compared by what it stands for, and never shown."""

    value: object


@dataclass(frozen=True, slots=True)
class _Place:
    kind: str | None = None
    name: str | None = None
    path: tuple[str, ...] = ()

    def into(self, key: str) -> "_Place":
        return _Place(self.kind, self.name, (*self.path, key))


class Comparison:
    def __init__(self, file: str, open_secret: Callable[[str], str | None], masker: Masker) -> None:
        self._file = file
        self._open = open_secret
        self._masker = masker

    def of(self, old: Any, new: Any) -> list[Difference]:
        if self._file in _KINDS and isinstance(old, list) and isinstance(new, list):
            return list(self._records(_KINDS[self._file], old, new))
        return list(self._values(_Place(), self._guarded(old), self._guarded(new)))

    def _records(self, kind: str, old: list[Any], new: list[Any]) -> Iterator[Difference]:
        for label, was, now in _pairs(old, new):
            if repr(was) == repr(now):
                continue
            place = _Place(kind, label)
            if was is _ABSENT or now is _ABSENT:
                yield Difference(Op.ADD if was is _ABSENT else Op.REMOVE, self._file, kind, label)
            was, now = ({} if each is _ABSENT else self._guarded(each) for each in (was, now))
            for difference in self._values(place, was, now):
                if difference.field != "id" and (difference.field != "name" or (was and now)):
                    yield difference

    def _values(self, place: _Place, old: Any, new: Any) -> Iterator[Difference]:
        if repr(old) == repr(new):  # as 1 == True, and 3.1 == 3.10
            return
        last = place.path[-1] if place.path else ""
        present = [each for each in (old, new) if each is not _ABSENT]
        if all(isinstance(each, list) for each in present):
            was, now = (each if isinstance(each, list) else [] for each in (old, new))
            if last in _KINDS and not place.kind:
                yield from self._records(_KINDS[last], was, now)
                return
            if all(isinstance(item, dict) for item in (*was, *now)):
                for label, before, after in _pairs(was, now):
                    yield from self._values(place.into(label), _bare(before), _bare(after))
                return
        if all(isinstance(each, dict) for each in present):
            was, now = (each if isinstance(each, dict) else {} for each in (old, new))
            if last in _BY_ID:
                was, now = _by_key(was), _by_key(now)
            for key in {**was, **now}:
                if key not in _BOOKKEEPING or place.path:
                    before, after = was.get(key, _ABSENT), now.get(key, _ABSENT)
                    yield from self._values(place.into(key), before, after)
            return
        yield self._leaf(place, old, new)

    def _leaf(self, place: _Place, old: Any, new: Any) -> Difference:
        op = Op.ADD if old is _ABSENT else Op.REMOVE if new is _ABSENT else Op.REPLACE
        is_name = len(place.path) == 1 and place.path[0] in _NAMES
        before, after = (self._show(each, is_name=is_name) for each in (old, new))
        if before == after and (isinstance(old, _Secret) != isinstance(new, _Secret)):
            kinds = ("secret" if isinstance(each, _Secret) else "plain" for each in (old, new))
            before, after = (f"{MASK} ({kind})" for kind in kinds)
        elif before == after and type(old) is not type(new):  # 1 and "1"
            before, after = (
                f'"{before}"' if isinstance(each, str) else before for each in (old, new)
            )
        field = ".".join(place.path) or None
        return Difference(op, self._file, place.kind, place.name, field, before, after)

    def _guarded(self, value: Any, *, secret: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                key: self._guarded(item, secret=is_secret_field(value, key, inside_secret=secret))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._guarded(item, secret=secret) for item in value]
        if is_ciphertext(value):
            return _Secret((self._open(value) or value, "encrypted"))
        return _Secret(value) if secret else value

    def _show(self, value: Any, *, is_name: bool) -> str | None:
        if value is _ABSENT:
            return None
        if isinstance(value, _Secret):
            return MASK
        if not isinstance(value, str) or not value:
            value = json.dumps(value, ensure_ascii=False, default=lambda _: MASK)
        return value if is_name else self._masker.mask_text(CIPHERTEXT.sub(MASK, value))


def _pairs(old: list[Any], new: list[Any]) -> Iterator[tuple[str, Any, Any]]:
    """Each record with its counterpart: the one of the same id, or else of the same name."""
    left, matched = dict(enumerate(old)), dict[int, Any]()
    for identify in (_id, _full_name, _label, _all_but_name):
        if not left or len(matched) == len(new):
            break
        known = {identify(record): at for at, record in reversed(left.items())}
        for at, record in enumerate(new):
            if at not in matched and (key := identify(record)) and key in known:
                matched[at] = left.pop(known.pop(key))
    # Records with no name at all can only be told apart by their order.
    unnamed = [at for at, record in left.items() if not (_label(record) or _id(record))]
    for at, record in enumerate(new):
        if at not in matched and unnamed and not _label(record):
            matched[at] = left.pop(unnamed.pop(0))
    twins = Counter(map(_label, new))
    for at, record in enumerate(new):
        label = _label(record)
        label = _full_name(record) if label and twins[label] > 1 else label
        yield label or f"#{at + 1}", matched.get(at, _ABSENT), record
    for at, record in left.items():
        yield _label(record) or f"#{at + 1}", record, _ABSENT


def _field(record: Any, key: str) -> str:
    value = record.get(key) if isinstance(record, dict) else None
    return str(value) if isinstance(value, str | int) else ""


def _id(record: Any) -> str:
    return _field(record, "id")


def _label(record: Any) -> str:
    return next(filter(None, (_field(record, key) for key in _LABELS)), "")


def _full_name(record: Any) -> str:
    return "/".join(filter(None, (_field(record, "projectId"), _label(record))))


def _all_but_name(record: Any) -> str:
    """Tells a rename of a record that has no id."""
    if not _field(record, "name"):
        return ""
    rest = {k: v for k, v in record.items() if k not in ("id", "name", *_BOOKKEEPING)}
    return repr(rest) if rest else ""


def _by_key(variables: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for variable_id, variable in variables.items():
        key = _field(variable, "key") or variable_id
        found[f"{key} ({variable_id})" if key in found else key] = _bare(variable)
    return found


def _bare(variable: Any) -> Any:
    """A variable reads as its value, since its key is in the path and a secret shows as one."""
    if isinstance(variable, dict) and {"value"} <= variable.keys() <= {"key", "value", "secret"}:
        return variable["value"]
    return variable
