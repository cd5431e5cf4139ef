"""Which definition of each variable a service gets, from layers 2 to 6."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase

from ..state.config.env_files import FileVariables
from ..state.config.stack import Stack
from ..state.models.environment import Environment, Variable
from ..state.models.local import PersonalVariable
from ..state.models.service import EnvironmentLink, Service
from .addresses import Replica
from .secret_commands import SecretCommand


class Form(Enum):
    LITERAL = auto()
    TEMPLATE = auto()  # may hold {{...}}
    CIPHERTEXT = auto()
    COMMAND = auto()  # a stand-in for what it prints


@dataclass(slots=True, eq=False)
class Definition:
    key: str
    text: str = field(repr=False)
    form: Form
    source: str
    shared: bool = False  # of layer 3
    below: "Definition | None" = None  # what it overrides, and what {{KEY}} means inside it


@dataclass(slots=True)
class Layers:
    given: dict[str, Definition] = field(default_factory=dict)
    withheld: dict[str, Definition] = field(default_factory=dict)  # by envAllow

    def add(self, definition: Definition, *, allowed: bool = True) -> None:
        table = self.given if allowed else self.withheld
        definition.below = table.get(definition.key)
        table[definition.key] = definition

    def meant_by(self, key: str, within: Definition) -> Definition | None:
        if key == within.key:
            return within.below
        # An environment's variable may be built from one that the service itself does not get.
        return self.given.get(key) or (self.withheld.get(key) if within.shared else None)


def stack_layers(stack: Stack, replica: Replica, files: FileVariables, port: int | None) -> Layers:
    service, layers = replica.service, Layers()
    for key, value in files.values.items():
        layers.add(Definition(key, value, Form.LITERAL, files.sources[key]))

    active = stack.active_environment
    links = [
        link
        for link in service.environments
        if active and stack.find_environment(link.activate_on) is active
    ]
    for environment, variable in _shared_variables(stack, links):
        definition = _define(variable, f"environment {environment.name}")
        definition.shared = True
        layers.add(definition, allowed=_allows(service, variable.key))

    if port is not None:
        layers.add(Definition("PORT", str(port), Form.LITERAL, "ports"))
    if replica.suffix:
        layers.add(Definition("RUNEYA_REPLICA", str(replica.index + 1), Form.LITERAL, "replicas"))
    for key, value in service.env.items():
        layers.add(Definition(key, value, Form.TEMPLATE, "service env"))
    for secret in service.env_secrets:
        layers.add(Definition(secret.key, secret.value, Form.CIPHERTEXT, "service secret"))

    for link in links:
        for override in link.overrides.values():
            layers.add(_define(override, f"override of {link.reference}"))
    for personal in _personal_variables(stack, service):
        layers.add(_define(personal, "personal"))
    return layers


def _define(variable: Variable | PersonalVariable, source: str) -> Definition:
    if variable.command:
        secret = SecretCommand(variable.key, variable.command, variable.timeout_ms)
        return Definition(variable.key, secret.stand_in, Form.COMMAND, source)
    form = Form.CIPHERTEXT if variable.secret else Form.TEMPLATE
    return Definition(variable.key, variable.value, form, source)


def _allows(service: Service, key: str) -> bool:
    return service.env_allow is None or any(fnmatchcase(key, glob) for glob in service.env_allow)


def _shared_variables(
    stack: Stack, links: list[EnvironmentLink]
) -> Iterator[tuple[Environment, Variable]]:
    if not links and (active := stack.active_environment):
        yield from ((active, variable) for variable in active.variables.values())
    for link in links:
        environment = stack.environment(link.reference)
        for variable_id, variable in environment.variables.items():
            # An override under another key takes the variable's place altogether.
            if link.overrides.get(variable_id, variable).key == variable.key:
                yield environment, variable


def _personal_variables(stack: Stack, service: Service) -> list[PersonalVariable]:
    """Those that apply, with the more specific ones last."""
    active = stack.active_environment
    applying = [
        variable
        for variable in stack.local.overrides.variables
        if (not variable.service or stack.find_service(variable.service) is service)
        and (
            not variable.environment
            or (active and stack.find_environment(variable.environment) is active)
        )
    ]
    return sorted(applying, key=lambda v: (bool(v.service), bool(v.environment)))
