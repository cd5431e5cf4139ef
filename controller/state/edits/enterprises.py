"""Changing the people and the teams of an enterprise. Each goes by its name or its id."""

import uuid
from collections.abc import Mapping
from typing import Any

from ....core.errors import BadRequest, unknown_name
from ..config.ai_definitions import ENTERPRISE
from ..store.records import Edited
from ..store.state_store import StateStore
from .ai_definitions import add_definition, current_definition, replace_definition

Fields = dict[str, Any]


def found_enterprise(store: StateStore, name: str, description: str | None = None) -> Edited:
    """A new one, with a leader and nobody else."""
    leader = {"id": _new_id(), "firstName": "Leader"}
    given = {"name": name, "description": description, "leaderId": leader["id"], "people": [leader]}
    return add_definition(store, ENTERPRISE, given)


def add_person(
    store: StateStore, reference: str, fields: Mapping[str, Any], *, leader: bool = False
) -> Edited:
    """Without a `parentId`, they report to the leader."""
    with current_definition(store, ENTERPRISE, reference) as enterprise:
        person = {"id": _new_id(), "parentId": enterprise["leaderId"]}
        person |= _resolved(enterprise, fields)
        enterprise["people"].append(person)
        if leader:
            _promote(enterprise, person)
        return _save(store, enterprise, f"Added {name_of(person)} to")


def set_person(
    store: StateStore, reference: str, who: str, fields: Mapping[str, Any], *, leader: bool = False
) -> Edited:
    with current_definition(store, ENTERPRISE, reference) as enterprise:
        person = _find(enterprise, "person", who)
        changes = _resolved(enterprise, fields)
        if boss := changes.get("parentId"):
            _refuse_cycle(enterprise, person, _find(enterprise, "person", boss))
        person |= changes
        if leader:
            _promote(enterprise, person)
        return _save(store, enterprise, f"Changed {name_of(person)} in")


def remove_person(store: StateStore, reference: str, who: str) -> Edited:
    """Their reports move up. The leader's place goes to the first of them."""
    with current_definition(store, ENTERPRISE, reference) as enterprise:
        person = _find(enterprise, "person", who)
        others = enterprise["people"] = [p for p in enterprise["people"] if p is not person]
        if not others:
            fix = "Remove the enterprise instead, with: runeya enterprise rm NAME"
            raise BadRequest("An enterprise needs at least its leader.", fix)
        reports = [other for other in others if other["parentId"] == person["id"]]
        for report in reports:
            report["parentId"] = person["parentId"]
        if person["id"] == enterprise["leaderId"]:
            enterprise["leaderId"] = (reports or others)[0]["id"]
            for report in reports[1:]:
                report["parentId"] = enterprise["leaderId"]
        return _save(store, enterprise, f"Removed {name_of(person)} from")


def add_team(store: StateStore, reference: str, fields: Mapping[str, Any]) -> Edited:
    with current_definition(store, ENTERPRISE, reference) as enterprise:
        team = {"id": _new_id(), **fields}
        enterprise["teams"].append(team)
        _refuse_twin(enterprise, team)
        return _save(store, enterprise, f"Added the team {name_of(team)} to")


def set_team(store: StateStore, reference: str, which: str, fields: Mapping[str, Any]) -> Edited:
    with current_definition(store, ENTERPRISE, reference) as enterprise:
        team = _find(enterprise, "team", which)
        team |= fields
        if "name" in fields:
            _refuse_twin(enterprise, team)
        return _save(store, enterprise, f"Changed the team {name_of(team)} in")


def remove_team(store: StateStore, reference: str, which: str) -> Edited:
    """Its members stay, in no team."""
    with current_definition(store, ENTERPRISE, reference) as enterprise:
        team = _find(enterprise, "team", which)
        enterprise["teams"].remove(team)
        for person in enterprise["people"]:
            if person["teamId"] == team["id"]:
                person["teamId"] = None
        return _save(store, enterprise, f"Removed the team {name_of(team)} from")


def name_of(part: Mapping[str, Any]) -> str:
    """Of a person or a team."""
    full = f"{part.get('firstName', '')} {part.get('lastName', '')}".strip()
    return full or part.get("name") or part["id"]


def _find(enterprise: Fields, noun: str, reference: str) -> Fields:
    parts = enterprise["people" if noun == "person" else "teams"]
    found = [part for part in parts if part["id"] == reference]
    found = found or [p for p in parts if name_of(p).casefold() == reference.strip().casefold()]
    if not found:
        fix = "See them with: runeya enterprise show NAME"
        raise unknown_name(noun, reference, map(name_of, parts), fix)
    if len(found) > 1:
        fix = f"Use an id: {', '.join(part['id'] for part in found)}"
        raise BadRequest(f"More than one {noun} is named '{reference}'.", fix)
    return found[0]


def _resolved(enterprise: Fields, fields: Mapping[str, Any]) -> Fields:
    return dict(fields) | {
        key: _find(enterprise, noun, fields[key])["id"]
        for key, noun in (("parentId", "person"), ("teamId", "team"))
        if fields.get(key)
    }


def _promote(enterprise: Fields, person: Fields) -> None:
    """The old leader reports to the new, so that nobody is cut off."""
    if person["id"] != enterprise["leaderId"]:
        _find(enterprise, "person", enterprise["leaderId"])["parentId"] = person["id"]
    person["parentId"], enterprise["leaderId"] = None, person["id"]


def _refuse_cycle(enterprise: Fields, person: Fields, boss: Fields) -> None:
    parents = {each["id"]: each["parentId"] for each in enterprise["people"]}
    above = boss["id"]
    while above and above != person["id"]:
        above = parents[above]
    if above:
        raise BadRequest(
            f"{name_of(person)} can't report to {name_of(boss)}: that would make a cycle.",
            "Choose someone who is not under them.",
            field="parentId",
        )


def _refuse_twin(enterprise: Fields, team: Fields) -> None:
    if sum(other["name"] == team["name"] for other in enterprise["teams"]) > 1:
        message = f"There is already a team named '{team['name']}'."
        raise BadRequest(message, "Choose another name.", field="name")


def _save(store: StateStore, enterprise: Fields, deed: str) -> Edited:
    edited = replace_definition(store, ENTERPRISE, enterprise["id"], enterprise)
    return Edited(f"{deed} '{enterprise['name']}'.", edited.warnings)


def _new_id() -> str:
    return uuid.uuid4().hex[:8]
