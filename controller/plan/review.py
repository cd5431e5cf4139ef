"""Everything that can be known to be wrong without starting anything."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ...core.errors import InvalidState, RuneyaError
from ...core.logs.masking import Masker
from ...core.process.environment import inheritable
from ...core.protocol.spec import fill_inherited
from ...core.protocol.unit import LOCAL_AGENT
from ..state.config.problems import Problem
from ..state.config.stack import Stack
from ..state.config.validation import Findings
from ..state.models.conversation import Conversation
from ..state.notifications.overview import overview
from ..state.secrets.key_status import key_findings
from ..state.secrets.stored_secrets import stored_secrets
from ..state.store.document import read_document, stored_version
from ..state.store.layout import CONVERSATIONS, SCHEMA, SCHEMA_VERSION, SETTINGS
from ..state.store.state_store import StateStore
from .plan import Plan, Planned, make_plan

_MOST_OTHER_ENVIRONMENTS = 20
_MOST_NAMED = 5


@dataclass(slots=True)
class Review:
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    services: int = 0
    environments: int = 0


def review(store: StateStore, base_env: Mapping[str, str]) -> Review:
    """`base_env` is the environment that services would inherit. Nothing is written."""
    try:
        inspection = store.inspect()
    except InvalidState as error:
        return Review([Problem(error.message, error.fix or "")])
    stack, base = inspection.stack, inheritable(base_env)
    errors = [*inspection.problems, *_conversation_problems(store)]
    found = Review(errors, stack.warnings, len(stack.services), len(stack.environments))
    if any(problem.blocking for problem in inspection.problems):
        return found

    plan = make_plan(store, stack, assign_ports=False)
    failures = _failures(plan, base)
    mask = Masker(plan.secrets).mask_text
    found.errors += (replace(problem, message=mask(problem.message)) for problem in failures)
    found.errors += _parser_problems(plan)
    about_keys = list(key_findings(store))
    found.errors += (each for each in about_keys if isinstance(each, Problem))
    found.warnings = [
        *plan.warnings,
        *_older_schema(store),
        *_missing_folders(plan),
        *_closed_secrets(store, stack),
        *(each for each in about_keys if isinstance(each, str)),
        *_broken_channels(store, stack),
        *map(mask, _in_other_environments(store, stack, base, failures)),
    ]
    return found


def _failures(plan: Plan, base: Mapping[str, str], *, only_mistakes: bool = False) -> list[Problem]:
    """One problem for each cause, naming the services that it stops."""
    victims: dict[tuple[str, str, str | None], list[str]] = defaultdict(list)
    for planned in plan.units.values():
        error = planned.problem or _undefined(planned, base)
        if error and (isinstance(error, InvalidState) or not only_mistakes):
            victims[error.message, error.fix or "", error.field].append(planned.unit.label)
    return [
        Problem(f"{_some(labels)} can't start. {message}", fix, field)
        for (message, fix, field), labels in victims.items()
    ]


def _some(labels: list[str]) -> str:
    more = f" and {len(labels) - _MOST_NAMED} more" if len(labels) > _MOST_NAMED else ""
    return ", ".join(f"'{label}'" for label in labels[:_MOST_NAMED]) + more


def _undefined(planned: Planned, base: Mapping[str, str]) -> RuneyaError | None:
    if planned.spec and planned.unit.agent == LOCAL_AGENT:  # a remote agent has its own variables
        for key, value in planned.spec.env.items():
            try:
                fill_inherited(value, base)
            except InvalidState as error:
                return InvalidState(f"In {key}: {error.message}", error.fix)
    return None


def _in_other_environments(
    store: StateStore, stack: Stack, base: Mapping[str, str], known: list[Problem]
) -> Iterator[str]:
    others = [e for e in stack.environments if e is not stack.active_environment]
    for environment in others[:_MOST_OTHER_ENVIRONMENTS]:
        local = stack.local.model_copy(update={"active_environment": environment.id})
        plan = make_plan(store, replace(stack, local=local), assign_ports=False)
        for problem in _failures(plan, base, only_mistakes=True):
            if problem not in known:
                yield f"With the environment '{environment.name}', {problem}"


def _older_schema(store: StateStore) -> Iterator[str]:
    if (version := stored_version(store.folder)) < SCHEMA_VERSION:
        yield f"{SCHEMA}: these files have version {version}. To adopt them, run: runeya migrate"


def _missing_folders(plan: Plan) -> Iterator[str]:
    for unit in (planned.unit for planned in plan.units.values()):
        if unit.agent == LOCAL_AGENT and not os.path.isdir(unit.cwd):
            yield f"The cwd of '{unit.label}' is not a folder: {unit.cwd}"


def _closed_secrets(store: StateStore, stack: Stack) -> Iterator[str]:
    keyring = store.keyring()
    for secret in stored_secrets(stack):
        if keyring.open(secret.value) is None:
            yield f"{secret.place}: {secret.key} can't be decrypted: {keyring.why_closed()}."


def _parser_problems(plan: Plan) -> Iterator[Problem]:
    if not (parsers := plan.log_settings.parsers):
        return
    from ...parsers.sandbox.syntax import check_parsers

    for parser_id, fault in check_parsers(list(parsers.values())).items():
        line = f", line {fault.line} of its code" if fault.line else ""
        yield Problem(
            f"{SETTINGS}, parser '{parsers[parser_id].name}'{line}: {fault.message}",
            "The code must be a function expression, or assign one to module.exports.",
            "code",
        )


def _conversation_problems(store: StateStore) -> list[Problem]:
    findings = Findings()
    try:
        for number, raw in enumerate(read_document(store.folder, CONVERSATIONS).value, 1):
            findings.validate(Conversation, raw, f"{CONVERSATIONS}, conversation number {number}")
    except InvalidState as error:
        return [Problem(error.message, error.fix or "")]
    return findings.problems


def _broken_channels(store: StateStore, stack: Stack) -> Iterator[str]:
    return filter(None, (row.problem for row in overview(stack, store).channels))
