"""A scenario's graph and an enterprise's tree, drawn as text."""

import click

from ...controller.state.models.enterprise import Enterprise, Person
from ...controller.state.models.scenario import Node, Scenario
from ..commands.editing import one_line

_CHUNK = 88


def draw_scenario(scenario: Scenario) -> list[str]:
    """Nodes in the order that a run can reach them, each with where it leads."""
    lines = _heading(scenario)
    if not scenario.nodes:
        return [*lines, "It has no nodes yet."]
    nodes = {node.id: node for node in scenario.nodes}
    entered = {edge.target for edge in scenario.edges}
    reached = [next((key for key in nodes if key not in entered), scenario.nodes[0].id)]
    for source in reached:  # which grows meanwhile
        targets = (edge.target for edge in scenario.edges if edge.source == source)
        reached += [target for target in dict.fromkeys(targets) if target not in reached]
    numbers = {key: number for number, key in enumerate(dict.fromkeys([*reached, *nodes]), 1)}
    for key, number in numbers.items():
        node, edges = nodes[key], [edge for edge in scenario.edges if edge.source == key]
        marks = {"start": number == 1, "end": not edges, "unreachable": key not in reached}
        facts = [*_facts(node), *(mark for mark, applies in marks.items() if applies)]
        lines.append(f"{number:>2}. {click.style(_label(node), bold=True)}  {_aside(facts)}")
        if node.prompt:
            lines.append(f"    {_chunk(node.prompt)}")
        for edge in edges:
            to = numbers[edge.target]
            when = f"{one_line(edge.description)} " if edge.description else ""
            corner = "└─" if edge is edges[-1] else "├─"
            lines.append(f"    {corner} {when}→ {to}. {_label(nodes[edge.target])}")
    return lines


def draw_enterprise(enterprise: Enterprise) -> list[str]:
    lines = _heading(enterprise)
    teams = {team.id: team.name for team in enterprise.teams}
    reports: dict[str | None, list[Person]] = {}
    for person in enterprise.people:
        reports.setdefault(person.parent_id, []).append(person)
    roots = sorted(reports[None], key=lambda person: person.id != enterprise.leader_id)
    waiting = [(person, "", "") for person in reversed(roots)]
    while waiting:
        person, branch, indent = waiting.pop()
        facts = [
            "leader" if person.id == enterprise.leader_id else "",
            f"team {teams[person.team_id]}" if person.team_id else "",
            f"age {person.age}" if person.age else "",
            "generated" if person.auto_generated else "",
            f"id {person.id}",
        ]
        name = one_line(f"{person.first_name} {person.last_name}".strip() or person.id)
        lines.append(f"{branch}{click.style(name, bold=True)}  {_aside(facts)}")
        for index, report in enumerate(reversed(reports.get(person.id, []))):
            corner, bar = ("├─ ", "│  ") if index else ("└─ ", "   ")
            waiting.append((report, indent + corner, indent + bar))
    if teams:
        lines += ["", f"Teams: {one_line(', '.join(teams.values()))}"]
    return lines


def _heading(design: Scenario | Enterprise) -> list[str]:
    about = [one_line(design.description)] if design.description else []
    return [click.style(one_line(design.name), bold=True), *about, ""]


def _label(node: Node) -> str:
    return one_line(node.label or node.id)


def _facts(node: Node) -> list[str]:
    if node.type == "ask_user":
        return ["asks you"]
    return [node.ai_cli, node.model, "" if node.effort == "normal" else f"{node.effort} effort"]


def _aside(facts: list[str]) -> str:
    return click.style(f"({one_line(', '.join(filter(None, facts)))})", dim=True)


def _chunk(text: str) -> str:
    flat = one_line(" ".join(text.split()))
    return flat if len(flat) <= _CHUNK else f"{flat[: _CHUNK - 1]}…"
