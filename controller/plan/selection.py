"""What a NAME on the command line means."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...core.errors import BadRequest, unknown_name
from ...core.protocol.unit import Unit


def select(units: Iterable[Unit], names: Sequence[str]) -> list[Unit]:
    """The units that `names` mean, each once and in their own order. No name means all.

    A name is a service, else a group, else a project.
    """
    known = list(units)
    if not names:
        return known
    services: dict[str, list[Unit]] = defaultdict(list)
    groups: dict[str, list[Unit]] = defaultdict(list)
    projects: dict[str, list[Unit]] = defaultdict(list)
    for unit in known:
        short = {unit.name, unit.service}
        for name in {unit.id, unit.service_id, *short, *(f"{unit.project}/{n}" for n in short)}:
            services[name].append(unit)
        for group in unit.groups:
            groups[group].append(unit)
        for name in {unit.project, unit.project_id} - {""}:
            projects[name].append(unit)

    chosen: set[str] = set()
    for name in names:
        _refuse_twins(name, services.get(name, []))
        matches = services.get(name) or groups.get(name) or projects.get(name)
        if not matches:
            spoken = [n for unit in known for n in (unit.service, unit.name, unit.project)]
            candidates = services if "/" in name else [*spoken, *groups]
            fix = "See them with: runeya service list"
            raise unknown_name("service, group or project", name, candidates, fix)
        chosen.update(unit.id for unit in matches)
    return [unit for unit in known if unit.id in chosen]


def _refuse_twins(name: str, matches: list[Unit]) -> None:
    projects = dict.fromkeys(unit.project for unit in matches)
    if len(projects) > 1:
        raise BadRequest(
            f"Several projects have a service named '{name}'.",
            f"Write {' or '.join(f'{project}/{name}' for project in projects)}.",
        )
