"""What a service inherits from the shell that started it, and what we add."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from ..errors import InvalidState
from ..protocol.spec import ProcessSpec, fill_inherited
from ..secret_keys import credentials_in, guessed_secrets
from .daemon import RUN_MARKER

OWN_CREDENTIALS = frozenset({"RUNEYA_KEY", "RUNEYA_AGENT_PASSPHRASE", "RUNEYA_TOKEN"})
# Only when output arrives may depend on these. Colour is never forced: scripts capture it too.
OUTPUT_DEFAULTS = {"PYTHONUNBUFFERED": "1"}


def inheritable(environment: Mapping[str, str]) -> dict[str, str]:
    """Layer 1: a caller's environment, less what is ours."""
    return {
        key: value
        for key, value in environment.items()
        if key and key not in OWN_CREDENTIALS and key != RUN_MARKER
    }


def compose(spec: ProcessSpec, base: Mapping[str, str]) -> dict[str, str]:
    """The whole environment of a spec's process, over the inherited `base`."""
    composed = {**base, **{key: fill_inherited(value, base) for key, value in spec.env.items()}}
    if "PWD" not in spec.env:
        composed["PWD"] = spec.cwd
    return composed


def secrets_of(spec: ProcessSpec, base: Mapping[str, str]) -> set[str]:
    """Collect a process's secrets: its spec's, the shell's, and credentials inside any value."""
    inside = map(credentials_in, fill_secrets(spec.env.values(), base))
    return fill_secrets(spec.secrets, base).union(guessed_secrets(base), *inside)


def fill_secrets(secrets: Iterable[str], base: Mapping[str, str]) -> set[str]:
    """The values to mask for a process that inherits `base`."""
    filled = set()
    for secret in secrets:
        with suppress(InvalidState):  # the spawn fails, and says why
            filled.add(fill_inherited(secret, base))
    return filled - {""}
