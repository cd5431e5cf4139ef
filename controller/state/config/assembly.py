"""From parsed files to a stack, going on past each problem so that all of them are found."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from shlex import quote
from typing import Any, TypeVar

from ....core.errors import InvalidState, RuneyaError, nearest
from ....core.protocol.spec import Kind
from ..models.agent import Agent
from ..models.backup import Backup
from ..models.base import Invalid, Record
from ..models.ciphertext import is_ciphertext
from ..models.command_line import shell_syntax
from ..models.cycles import find_cycle
from ..models.enterprise import Enterprise
from ..models.environment import Environment, Variable, check_key
from ..models.local import Local
from ..models.scenario import Scenario
from ..models.service import MOST_SERVICES, Service
from ..models.settings import DEFAULT_PROJECT, Parser, Project, Settings
from ..secrets.stored_secrets import stored_secrets
from ..store.document import Document
from ..store.json_reader import key_lines
from ..store.layout import (
    AGENTS,
    ENVIRONMENTS,
    LOCAL,
    PERSONAL,
    PROJECTS,
    SERVICES,
    SETTINGS,
    TEMPORARY,
    default_content,
)
from .agent_records import local_record
from .ai_schedules import HEARTBEAT, SCHEDULES, read_heartbeat, read_schedules
from .defaults import project_defaults
from .identity import derived_id, timestamp
from .problems import Problem
from .stack import Stack
from .validation import Findings, M

# Looking for the nearest name takes a pass over all names, so only the first few errors get one.
_MOST_GUESSES = 20


def check_consistency(stack: Stack, findings: Findings) -> None:
    _distinct(PROJECTS, "project", stack.projects, findings)
    _distinct(ENVIRONMENTS, "environment", stack.environments, findings)
    _distinct(AGENTS, "agent", stack.agents, findings, blocking=False)
    _distinct(SETTINGS, "parser", stack.settings.log_parsers, findings, blocking=False)
    _distinct(SETTINGS, "scenario", stack.settings.scenarios, findings, blocking=False)
    _distinct(SETTINGS, "enterprise", stack.settings.enterprises, findings, blocking=False)
    _distinct_services(stack, findings)
    for environment in stack.environments:
        place = f"{ENVIRONMENTS}, environment '{environment.name}'"
        _check_keys(place, list(environment.variables.values()), findings)
    for service in stack.services:
        place = f"{stack.file_of(service)}, service '{stack.label(service)}'"
        _check_references(stack, service, place, findings)
        findings.warnings += (f"{place}: {doubt}" for doubt in _doubts(stack, service))
    _check_order(stack, findings)
    _check_secrets(stack, findings)
    _check_personal_choices(stack, findings)


def _repeated(values: Iterable[Any]) -> list[Any]:
    return [value for value, count in Counter(values).items() if count > 1]


def _distinct(
    file: str, kind: str, records: Sequence[Any], findings: Findings, *, blocking: bool = True
) -> None:
    names = _repeated(record.name for record in records)
    for name in names:
        message = f"{file}: two {kind}s are named '{name}'."
        findings.problems.append(Problem(message, "Rename or remove one.", "name", blocking))
    for shared in () if names else _repeated(record.id for record in records):
        message = f"{file}: two {kind}s have the id {shared}."
        findings.problems.append(Problem(message, "Remove the id from one.", "id", blocking))


def _distinct_services(stack: Stack, findings: Findings) -> None:
    if (count := sum(service.replicas for service in stack.services)) > MOST_SERVICES:
        message = (
            f"{SERVICES}: {count:,} services and replicas pass the limit of {MOST_SERVICES:,}."
        )
        findings.problems.append(Problem(message, "Use fewer replicas.", "replicas"))
        return
    names = _repeated(
        (stack.project_of(service).name, name)
        for service in stack.services
        for name in dict.fromkeys([service.name, *service.replica_names])
    )
    personal = {service.name for service in stack.services if stack.is_personal(service)}
    for project, name in names:
        files = f"{SERVICES} and {LOCAL}" if name in personal else SERVICES
        message = f"{files}: two services or replicas of project '{project}' are named '{name}'."
        findings.problems.append(Problem(message, "Rename or remove one.", "name"))
    for shared in () if names else _repeated(service.id for service in stack.services):
        message = f"{SERVICES}: two services have the id {shared}."
        findings.problems.append(Problem(message, "Remove the id from one.", "id"))


def _check_keys(place: str, variables: list[Variable], findings: Findings) -> None:
    for variable in variables:
        try:
            check_key(variable.key)
        except Invalid as verdict:
            shown = variable.key.partition("=")[0][:80]
            findings.problems.append(Problem(f"{place}: '{shown}' {verdict}.", verdict.fix, "key"))
    findings.warnings += (
        f"{place}: {key} is set twice, and the last one counts. Remove one."
        for key in _repeated(variable.key for variable in variables)
    )


def _check_references(stack: Stack, service: Service, place: str, findings: Findings) -> None:
    def report(field: str, wanted: str, look_up: Callable[[str], object]) -> None:
        try:
            if len(findings.problems) < _MOST_GUESSES:
                look_up(wanted)
            message, fix = f"'{wanted}' matches nothing, or more than one.", "Correct the name."
        except RuneyaError as error:
            message, fix = error.message[0].lower() + error.message[1:], error.fix or ""
        findings.problems.append(Problem(f"{place}: {field}: {message}", fix, field))

    if not stack.find_project(service.project_id):
        report("projectId", service.project_id, stack.project)
    for dependency in service.depends_on:
        matches = stack.matching_services(dependency.service, service)
        if len({match.project_id for match in matches}) != 1:
            report("dependsOn", dependency.service, stack.service)
        elif all(map(stack.is_personal, matches)) and not stack.is_personal(service):
            message = f"{place}: dependsOn: '{dependency.service}' is personal, so others lack it."
            fix = f"Move it from {LOCAL} to {SERVICES}, or remove the dependency."
            findings.problems.append(Problem(message, fix, "dependsOn"))
    for link in service.environments:
        if not stack.find_environment(link.reference):
            report("environments", link.reference, stack.environment)
        _check_keys(place, list(link.overrides.values()), findings)
    for wanted in service.parser_ids:
        if not stack.find_parser(wanted):
            guess = nearest(wanted, (parser.name for parser in stack.settings.log_parsers))
            fix = f"Did you mean '{guess}'?" if guess else f"Add it to logParsers in {SETTINGS}."
            message = f"{place}: parserIds: there is no valid parser named '{wanted}'."
            findings.problems.append(Problem(message, fix, "parserIds", blocking=False))


def _doubts(stack: Stack, service: Service) -> Iterable[str]:
    if not service.shell and (syntax := shell_syntax(service.command)):
        yield (
            f"the command has shell syntax ({syntax}), but runs with no shell. "
            f"If it needs one, run: runeya service set {quote(stack.label(service))} --shell"
        )
    if service.once and service.kind is not Kind.TASK:
        yield 'once has no effect unless "kind" is "task".'
    for link in service.environments:
        if not stack.find_environment(link.activate_on):
            yield f"activateOn names '{link.activate_on}', which is not an environment."


def _check_order(stack: Stack, findings: Findings) -> None:
    labels = {service.id: stack.label(service) for service in stack.services}
    edges = {
        service.id: [
            needed.id
            for dependency in service.depends_on
            if (needed := stack.find_service(dependency.service, service))
        ]
        for service in stack.services
    }
    if cycle := find_cycle(edges):
        path = " -> ".join(labels[service_id] for service_id in cycle)
        message = f"{SERVICES}: dependsOn forms a cycle: {path}."
        findings.problems.append(Problem(message, "Remove one of these links.", "dependsOn"))


def _check_secrets(stack: Stack, findings: Findings) -> None:
    for secret in stored_secrets(stack):
        if not is_ciphertext(secret.value):
            message = f"{secret.place}: the secret {secret.key} is plain text, not a ciphertext."
            findings.problems.append(Problem(message, f"Encrypt it: {secret.command}", "value"))
    for agent in stack.agents:
        if agent.passphrase and not is_ciphertext(agent.passphrase):
            message = f"{AGENTS}, agent '{agent.name}': passphrase is plain text, not a ciphertext."
            fix = "Remove the passphrase."
            fix += " 'runeya up' stores a new one." if agent is stack.local_agent else ""
            findings.problems.append(Problem(message, fix, "passphrase", blocking=False))


def _check_personal_choices(stack: Stack, findings: Findings) -> None:
    """These only warn: another branch may well have what they name."""
    chosen, active = stack.local.active_environment, stack.active_environment
    if chosen and not stack.find_environment(chosen):
        instead = f"'{active.name}' is active" if active else "none is active"
        findings.warnings.append(
            f"{LOCAL}: there is no environment named '{chosen}', so {instead}. "
            "Choose one with: runeya env use NAME"
        )
    overrides = stack.local.overrides
    named = (*overrides.ports, *overrides.agents, *(v.service for v in overrides.variables))
    named += tuple(overrides.sync)
    findings.warnings += (
        f"{LOCAL}: the override for '{name}' matches no single service, and has no effect."
        for name in named
        if name and not stack.find_service(name)
    )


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
    _fill_ids(projects, lambda _: "project")
    complete = project_defaults(projects, findings)
    services = _records(Service, files[SERVICES], findings, complete)
    agents = _usable(Agent, files[AGENTS].value, AGENTS, findings)
    _fill_ids(environments, lambda _: "environment")
    local, settings = _local(files[LOCAL], findings), _settings(files, findings)
    local.services = _personal(files[LOCAL], PERSONAL, findings, complete)
    local.temporary_services = _personal(files[LOCAL], TEMPORARY, findings, complete)
    services += local.services + local.temporary_services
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


def _records(
    model: type[R],
    document: Document,
    findings: Findings,
    complete: Callable[[Any], Any] = lambda raw: raw,
) -> list[R]:
    lines = cache(lambda: {} if document.changed else key_lines(document.text))

    def line_of(index: int, path: tuple[int | str, ...]) -> int | None:
        """Of the field or, where that is missing or in shorthand, of what holds it."""
        if document.text.strip().count("\n") == 0 or len(document.text) > _LONGEST_WITH_LINES:
            return None
        holders = ((index, *path[:length]) for length in range(len(path), -1, -1))
        return next(filter(None, map(lines().get, holders)), None)

    return [
        findings.validate(
            model,
            complete(raw),
            _place(document.name, model, raw, index),
            line_of=partial(line_of, index),
        )
        or _stand_in(model, raw, index)
        for index, raw in enumerate(document.value)
    ]


def _personal(
    document: Document, key: str, findings: Findings, complete: Callable[[Any], Any]
) -> list[Service]:
    if not isinstance(entries := document.value.get(key) or [], list):
        message = f"{LOCAL}: {key} must be an array."
        findings.problems.append(Problem(message, "Write it as [{...}, {...}].", key))
        return []
    return [
        findings.validate(Service, complete(raw), _place(LOCAL, Service, raw, index))
        or _stand_in(Service, raw, index)
        for index, raw in enumerate(entries)
    ]


def _stand_in(model: type[R], raw: Any, index: int) -> R:
    """Enough of an invalid record for others to refer to it, and for a command to fix it."""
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
    read_apart = (HEARTBEAT, SCHEDULES, PERSONAL, TEMPORARY)
    raw = {key: value for key, value in document.value.items() if key not in read_apart}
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
