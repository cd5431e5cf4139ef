"""Reading scenarios and enterprises, the two kinds of design that settings.json holds.

These work on the entries as written, so that an invalid one can be seen, fixed and removed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ....core.errors import BadRequest, unknown_name
from ....core.logs.masking import Masker
from ..models.enterprise import Enterprise
from ..models.scenario import FROM_THE_RUN, Scenario
from ..secrets.known_secrets import masker_of
from ..store.document import read_document
from ..store.layout import SETTINGS
from ..store.records import child, objects_in
from ..store.state_store import StateStore
from .identity import derived_id
from .problems import Problem, refusal
from .validation import Findings

D = TypeVar("D", Scenario, Enterprise)

_NEVER_MASKED = frozenset(
    {"id", "name", "source", "target", "groupId", "contextNodeIds", "type", "aiCli", "effort"}
    | {"leaderId", "parentId", "teamId"}
)


@dataclass(frozen=True)
class Kind(Generic[D]):
    noun: str
    model: type[D]

    @property
    def key(self) -> str:
        return f"{self.noun}s"


SCENARIO = Kind("scenario", Scenario)
ENTERPRISE = Kind("enterprise", Enterprise)


@dataclass(frozen=True)
class Definition(Generic[D]):
    index: int
    id: str
    name: str
    raw: Any
    design: D | None
    problems: list[Problem]

    def valid(self) -> D:
        if self.design is None:
            raise refusal(self.problems)
        return self.design

    def shown(self, masker: Masker) -> dict[str, Any]:
        """With its defaults filled in or, if it is invalid, as written."""
        fields = self.raw if isinstance(self.raw, dict) else {}
        if self.design:
            fields = self.design.model_dump(mode="json", by_alias=True, warnings=False)
        if isinstance(self.design, Scenario):
            for key, parts in (("nodes", self.design.nodes), ("groups", self.design.groups)):
                for part, dumped in zip(parts, fields[key], strict=True):
                    if "position" not in part.model_fields_set:
                        del dumped["position"]  # which tells an editor to place it
            for node, dumped in zip(self.design.nodes, fields["nodes"], strict=True):
                given = node.model_fields_set
                dumped["unset"] = [key for key, name in FROM_THE_RUN.items() if name not in given]
        problem = masker.mask_text("\n".join(map(str, self.problems[:20]))) or None
        return masked(fields, masker) | {"id": self.id, "name": self.name, "problem": problem}


def list_definitions(store: StateStore, kind: Kind[D]) -> list[dict[str, Any]]:
    masker = masker_of(store)
    return [entry.shown(masker) for entry in read_entries(store, kind)]


def show_definition(store: StateStore, kind: Kind[D], reference: str) -> dict[str, Any]:
    return find_entry(kind, read_entries(store, kind), reference).shown(masker_of(store))


def load_definition(store: StateStore, kind: Kind[D], reference: str) -> D:
    """By name or id, with nothing masked. An invalid one raises its own problem."""
    return find_entry(kind, read_entries(store, kind), reference).valid()


def read_entries(store: StateStore, kind: Kind[D]) -> list[Definition[D]]:
    with store.folder.locked(writing=False):
        return entries_in(kind, child(read_document(store.folder, SETTINGS).value, kind.key, list))


def entries_in(kind: Kind[D], written: list[Any]) -> list[Definition[D]]:
    taken = {str(raw.get("id")) for raw in objects_in(written)}
    return [_entry(kind, index, raw, taken) for index, raw in enumerate(written)]


def find_entry(kind: Kind[D], entries: Sequence[Definition[D]], reference: str) -> Definition[D]:
    found = [entry for entry in entries if entry.id == reference]
    found = found or [entry for entry in entries if entry.name.strip() == reference.strip()]
    if not found:
        names = (entry.name for entry in entries)
        raise unknown_name(kind.noun, reference, names, f"See them with: runeya {kind.noun} list")
    if len({entry.id for entry in found}) > 1:
        fix = f"Use an id: {', '.join(entry.id for entry in found)}"
        raise BadRequest(f"{len(found)} {kind.key} are named '{reference}'.", fix)
    return found[-1]


def masked(value: Any, masker: Masker) -> Any:
    return masked_by(value, masker.mask_text)


def masked_by(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {k: v if k in _NEVER_MASKED else masked_by(v, mask) for k, v in value.items()}
    if isinstance(value, list):
        return [masked_by(item, mask) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return mask(value) if isinstance(value, str) else value


def _entry(kind: Kind[D], index: int, raw: Any, taken: set[str]) -> Definition[D]:
    given = raw if isinstance(raw, dict) else {}
    name, own_id = (
        str(given.get(key) or "").encode(errors="replace").decode() for key in ("name", "id")
    )
    findings, name = Findings(), name or f"#{index + 1}"
    design = findings.validate(kind.model, raw, f"{SETTINGS}, {kind.noun} {name[:200]!r}")
    if design:
        name, own_id = design.name, design.id
    own_id = own_id or derived_id(kind.noun, name, taken)
    if design:
        design.id = own_id
    return Definition(index, own_id, name, raw, design, findings.problems)
