"""Having the AI propose people: a new enterprise, or more of them for one."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ....core.errors import BadRequest, unknown_name
from ....core.models.base import Model
from ....core.models.enterprise import Enterprise
from ...state.design_edits import add_design, current_design, replace_design
from ...state.designs import ENTERPRISE, load_design, read_entries, show_design
from ...state.problems import refusal
from ...state.store import StateStore
from ...state.validation import Findings
from ..conversations.operations import Conversations
from .chart import Chart, Member, addressee
from .generated_chart import GeneratedChart
from .templates import render
from .wishes import MOST_GENERATED, MOST_PEOPLE, ChartWish, Proposal

Fields = dict[str, Any]


async def generate(conversations: Conversations, store: StateStore, wish: ChartWish) -> Proposal:
    """All that can be refused without the AI is refused before it is asked."""
    wish.check()
    mask = conversations.check(wish).mask
    base = await asyncio.to_thread(_base, store, wish)
    enterprise = _valid(base) if base is not None else None
    chart = enterprise and await asyncio.to_thread(Chart, enterprise, mask)
    parent = _parent(chart, wish.parent_id) if chart and wish.parent_id else None
    most = min(wish.people or MOST_GENERATED, MOST_PEOPLE - (len(chart.members) if chart else 0))
    if most < 1:
        message = f"This enterprise has {MOST_PEOPLE} people, which is the limit."
        raise BadRequest(message, "Remove some, or generate a new enterprise.")
    prompt = render("generate.txt", brief=wish.brief, chart=chart, parent=parent, most=most)
    reply = await conversations.ask(prompt, wish)
    made = GeneratedChart(reply, most, chart, parent, enterprise.teams if enterprise else [])
    return await asyncio.to_thread(_propose, store, wish, base, made)


def _base(store: StateStore, wish: ChartWish) -> Fields | None:
    if wish.enterprise is not None:
        load_design(store, ENTERPRISE, wish.enterprise)  # raises the problem of an invalid one
        return show_design(store, ENTERPRISE, wish.enterprise)
    if wish.name is not None:
        _valid({"name": wish.name, "leaderId": "leader", "people": [{"id": "leader"}]})
        if _is_taken(store)(wish.name.strip()):
            fix = "Choose another, or add the people to that one."
            raise BadRequest(f"The name '{wish.name}' is taken.", fix, field="name")
    return wish.draft


def _parent(chart: Chart, reference: str) -> Member:
    by_id = next((member for member in chart.members if member.id == reference), None)
    if found := by_id or addressee(reference, chart.members):
        return found
    names = (member.name for member in chart.members)
    raise unknown_name("person", reference, names, "See them with: runeya enterprise show NAME")


def _propose(
    store: StateStore, wish: ChartWish, base: Fields | None, made: GeneratedChart
) -> Proposal:
    whole = _with(made, base or _founded(store, wish, made))
    _valid(whole)
    proposal = Proposal(whole, tuple(person.id for person in made.people), tuple(made.repairs))
    if not wish.save:
        return proposal
    if base:
        with current_design(store, ENTERPRISE, base["id"]) as now:  # it may have been edited since
            replace_design(store, ENTERPRISE, now["id"], _with(made, now))
    else:
        add_design(store, ENTERPRISE, whole)
    stored = show_design(store, ENTERPRISE, base["id"] if base else whole["name"])
    return replace(proposal, enterprise=stored, saved=True)


def _founded(store: StateStore, wish: ChartWish, made: GeneratedChart) -> Fields:
    is_taken, number = _is_taken(store), 1
    name = chosen = (wish.name or made.name or "enterprise").strip()
    while not wish.name and is_taken(name):
        name = f"{chosen}-{(number := number + 1)}"
    return {"name": name, "description": made.description or None, "leaderId": made.people[0].id}


def _is_taken(store: StateStore) -> Callable[[str], bool]:
    entries = read_entries(store, ENTERPRISE)
    return lambda name: any(name in (entry.name.strip(), entry.id) for entry in entries)


def _with(made: GeneratedChart, base: Fields) -> Fields:
    return base | {
        "teams": [*(base.get("teams") or ()), *map(_fields, made.teams)],
        "people": [*(base.get("people") or ()), *map(_fields, made.people)],
    }


def _fields(model: Model) -> Fields:
    return model.model_dump(mode="json", by_alias=True)


def _valid(fields: Fields) -> Enterprise:
    findings = Findings()
    if not (enterprise := findings.validate(Enterprise, fields, "the enterprise")):
        raise refusal(findings.problems, of_a_change=True)
    return enterprise
