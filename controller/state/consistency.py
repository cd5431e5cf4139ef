"""Checks that span records: unique names, references that lead somewhere, and no cycle."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from shlex import quote
from typing import Any

from ...core.errors import RuneyaError, nearest
from ...core.models.base import Invalid
from ...core.models.ciphertext import is_ciphertext
from ...core.models.command_line import shell_syntax
from ...core.models.cycles import find_cycle
from ...core.models.environment import Variable, check_key
from ...core.models.service import MOST_SERVICES, Service
from ...core.spec import Kind
from .layout import AGENTS, ENVIRONMENTS, LOCAL, PROJECTS, SERVICES, SETTINGS
from .problems import Problem
from .stack import Stack
from .stored_secrets import stored_secrets
from .validation import Findings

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
        place = f"{SERVICES}, service '{stack.label(service)}'"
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
    for project, name in names:
        message = f"{SERVICES}: two services or replicas of project '{project}' are named '{name}'."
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
    findings.warnings += (
        f"{LOCAL}: the override for '{name}' matches no single service, and has no effect."
        for name in named
        if name and not stack.find_service(name)
    )
