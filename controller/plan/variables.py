"""A service's variables as they may be shown: masked, and each with where it comes from."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...core.errors import NotFound, RuneyaError
from ...core.logs.masking import MASK, Masker
from ...core.process.environment import inheritable
from ...core.protocol.spec import fill_inherited
from ...core.protocol.wire import Wire
from ...core.secret_keys import guessed_secrets, looks_secret
from ..state.config.stack import Stack
from ..state.store.state_store import StateStore
from .layers import Definition, Form
from .plan import known_secrets
from .planner import Planner

INHERITED = "inherited"


@dataclass(frozen=True, slots=True)
class ShownVariable(Wire):
    value: str
    source: str
    secret: bool = False
    problem: str | None = None  # why it has no value


def explain_variables(
    store: StateStore, stack: Stack, unit_id: str, base_env: Mapping[str, str]
) -> dict[str, ShownVariable]:
    """All six layers, by key. `base_env` is layer 1. Nothing is written."""
    planner = Planner(store, stack, assign_ports=False)
    replica = next((r for r in planner.replicas if unit_id in (r.id, r.service.id)), None)
    if replica is None:
        raise NotFound(f"No service has the id {unit_id}.", "See them with: runeya service list")
    resolver, base = planner.resolver(replica), inheritable(base_env)

    found = {k: ShownVariable(v, INHERITED, looks_secret(k, v)) for k, v in base.items()}
    hidden = [*guessed_secrets(base), *(v.value for v in found.values() if v.secret)]
    for key, definition in resolver.layers.given.items():
        try:
            value, problem = fill_inherited(resolver.value(definition), base), None
        except RuneyaError as error:
            value, problem = "", str(error)
        yields = not replica.service.env_files_override and definition.source.startswith("envFile")
        source = INHERITED if yields and key in base else definition.source
        found[key] = ShownVariable(value, source, _is_secret(definition, value), problem)

    hidden += (variable.value for variable in found.values() if variable.secret)
    masker = Masker([*known_secrets(planner), *hidden])
    return {
        key: ShownVariable(
            MASK if shown.secret else masker.mask_text(shown.value),
            shown.source,
            shown.secret,
            shown.problem and masker.mask_text(shown.problem),
        )
        for key, shown in sorted(found.items())
    }


def _is_secret(definition: Definition, value: str) -> bool:
    if definition.form is Form.LITERAL:
        return looks_secret(definition.key, value)
    return definition.form is not Form.TEMPLATE
