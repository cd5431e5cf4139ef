"""From parsed files to a stack, going on past each problem so that all of them are found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from ...core.errors import InvalidState
from ...core.models.agent import Agent
from ...core.models.backup import Backup
from ...core.models.base import Record
from ...core.models.enterprise import Enterprise
from ...core.models.environment import Environment
from ...core.models.local import Local
from ...core.models.project import DEFAULT_PROJECT, Project
from ...core.models.scenario import Scenario
from ...core.models.service import MOST_SERVICES, Service
from ...core.models.settings import Parser, Settings
from .agent_records import local_record
from .ai_schedules import HEARTBEAT, SCHEDULES, read_heartbeat, read_schedules
from .consistency import check_consistency
from .document import Document
from .identity import derived_id, timestamp
from .json_reader import key_lines
from .layout import AGENTS, ENVIRONMENTS, LOCAL, PROJECTS, SERVICES, SETTINGS, default_content
from .problems import Problem
from .stack import Stack
from .validation import Findings, M

R = TypeVar("R", bound=Record)
_MOST_RECORDS = 10_000
_LONGEST_WITH_LINES = 2**21  # finding lines is slower than parsing


@dataclass(frozen=True, slots=True)
class Inspection:
    stack: Stack  # an invalid project, service or environment is there by its name alone
    problems: list[Problem]


def inspect(read: Callable[[str], Document]) -> Inspection:
    findings = Findings()
    names = (PROJECTS, SERVICES, ENVIRONMENTS, SETTINGS, AGENTS, LOCAL)
    files = {name: _readable(read, name, findings) for name in names}
    all_readable = not findings.problems

    projects = _records(Project, files[PROJECTS], findings) or [Project(name=DEFAULT_PROJECT)]
    environments = _records(Environment, files[ENVIRONMENTS], findings)
    services = _records(Service, files[SERVICES], findings)
    agents = _usable(Agent, files[AGENTS].value, AGENTS, findings)
    _fill_ids(projects, lambda _: "project")
    _fill_ids(environments, lambda _: "environment")
    local, settings = _local(files[LOCAL], findings), _settings(files, findings)
    schedules = files[LOCAL].value.get(SCHEDULES)
    local.scenario_schedules = read_schedules(schedules, settings.scenarios, findings)
    stack = Stack(projects, services, environments, agents, settings, local)

    own_name = (local_record(files[AGENTS].value) or {}).get("name")
    stack.local_agent = next((agent for agent in agents if agent.name == own_name), None)
    for service in services:
        project = stack.find_project(service.project_id) if service.project_id else projects[0]
        service.project_id = project.id if project else service.project_id
    _fill_ids(services, lambda service: service.project_id)
    for name, records in ((PROJECTS, projects), (SERVICES, services), (ENVIRONMENTS, environments)):
        _fill_times(records, timestamp(files[name].modified or None))
    _fill_keys(stack)

    if all_readable:  # or else every reference into the unreadable file would look broken
        check_consistency(stack, findings)
    stack.warnings = list(dict.fromkeys(findings.warnings))
    return Inspection(stack, findings.problems)


def _readable(read: Callable[[str], Document], name: str, findings: Findings) -> Document:
    try:
        document = read(name)
        limit = MOST_SERVICES if name == SERVICES else _MOST_RECORDS
        if isinstance(document.value, list) and len(document.value) > limit:
            raise InvalidState(
                f"{name} has {len(document.value):,} entries, over the limit of {limit:,}.",
                "Split the stack in two.",
            )
    except InvalidState as error:
        findings.problems.append(Problem(error.message, error.fix or ""))
        return Document(name, default_content(name))
    findings.warnings += document.warnings
    return document


def _place(file: str, model: type, raw: Any, index: int) -> str:
    kind, name = model.__name__.lower(), raw.get("name") if isinstance(raw, dict) else None
    if isinstance(name, str) and name.strip() and name.isprintable():
        return f"{file}, {kind} '{name[:128]}'"
    return f"{file}, {kind} number {index + 1}"


def _records(model: type[R], document: Document, findings: Findings) -> list[R]:
    lines = cache(lambda: {} if document.changed else key_lines(document.text))

    def line_of(index: int, path: tuple[int | str, ...]) -> int | None:
        """Of the field or, where that is missing or in shorthand, of what holds it."""
        if document.text.strip().count("\n") == 0 or len(document.text) > _LONGEST_WITH_LINES:
            return None
        holders = ((index, *path[:length]) for length in range(len(path), -1, -1))
        return next(filter(None, map(lines().get, holders)), None)

    return [
        findings.validate(
            model, raw, _place(document.name, model, raw, index), line_of=partial(line_of, index)
        )
        or _stand_in(model, raw, index)
        for index, raw in enumerate(document.value)
    ]


def _stand_in(model: type[R], raw: Any, index: int) -> R:
    """Enough of an invalid record for others to refer to it, and for a command to mend it."""
    given = raw if isinstance(raw, dict) else {}
    known: dict[str, Any] = {
        key: str(given.get(key) or "").strip().encode("utf-8", "replace").decode()
        for key in ("id", "name", "projectId")
    }
    known["name"] = known["name"] or f"#{index + 1}"
    return model.model_construct(**known, command="", immutable=given.get("immutable") is True)


def _usable(model: type[M], entries: Any, file: str, findings: Findings) -> list[M]:
    """The valid ones among records whose faults need not keep the stack from running."""
    kind = model.__name__.lower()
    if not isinstance(entries, list) or len(entries) > _MOST_RECORDS:
        message = f"{file}: the {kind}s must be an array of at most {_MOST_RECORDS:,} entries."
        findings.problems.append(Problem(message, "Write it as [{...}, {...}].", blocking=False))
        return []
    checked = (
        findings.validate(model, raw, _place(file, model, raw, index), blocking=False)
        for index, raw in enumerate(entries)
    )
    records = [record for record in checked if record]
    _fill_ids(records, lambda _: kind)
    return records


def _settings(files: dict[str, Document], findings: Findings) -> Settings:
    raw = dict(files[SETTINGS].value)
    parsers = _usable(Parser, raw.pop("logParsers", None) or [], SETTINGS, findings)
    scenarios = _usable(Scenario, raw.pop("scenarios", None) or [], SETTINGS, findings)
    enterprises = _usable(Enterprise, raw.pop("enterprises", None) or [], SETTINGS, findings)
    settings = findings.validate(Settings, raw, SETTINGS) or Settings()
    settings.log_parsers, settings.scenarios, settings.enterprises = parsers, scenarios, enterprises
    return settings


def _local(document: Document, findings: Findings) -> Local:
    raw = {key: value for key, value in document.value.items() if key not in (HEARTBEAT, SCHEDULES)}
    entry = raw.pop("backup", None) or {}
    local = findings.validate(Local, raw, LOCAL) or Local()
    if entry:
        backup = findings.validate(Backup, entry, f"{LOCAL}, backup", blocking=False)
        local.backup = backup or Backup.schedule_alone(entry)
    local.heartbeat = read_heartbeat(document.value.get(HEARTBEAT), findings)
    return local


def _fill_ids(records: Sequence[Any], scope: Callable[[Any], str]) -> None:
    taken = {record.id for record in records}
    for record in records:
        if not record.id:
            record.id = derived_id(scope(record), record.name, taken)


def _fill_times(records: Iterable[Record], modified: str) -> None:
    for record in records:
        record.created_at = record.created_at or record.updated_at or modified
        record.updated_at = record.updated_at or modified


def _fill_keys(stack: Stack) -> None:
    """A variable with no key is named by its id; an override, by the variable that it replaces."""
    for environment in stack.environments:
        for variable_id, variable in environment.variables.items():
            variable.key = variable.key or variable_id
    for link in (link for service in stack.services for link in service.environments):
        referenced = stack.find_environment(link.reference)
        for variable_id, override in link.overrides.items():
            replaced = referenced.variables.get(variable_id) if referenced else None
            override.key = override.key or (replaced.key if replaced else variable_id)
