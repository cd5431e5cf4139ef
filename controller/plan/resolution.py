"""From a service's definitions to their values: secrets opened and references followed."""

import os
import sys
from collections.abc import Callable, Iterator
from shlex import quote

from ...core.errors import InvalidState, RuneyaError
from ...core.protocol.spec import inherited
from ..state.config.references import ExpansionBudget, Reference, expand, split_references
from ..state.secrets.keyring import Keyring
from .layers import Definition, Form, Layers

_LONGEST_ENTRY = 128 * 1024  # Linux takes no longer KEY=value, counting the NUL that ends it


class Resolver:
    """Opens only the secrets that are asked for, so that an overridden one needs no key."""

    def __init__(self, layers: Layers, keyring: Keyring, address: Callable[[str], str]) -> None:
        self.layers = layers
        self.secrets: set[str] = set()
        self._keyring = keyring
        self._address = address
        self._values: dict[Definition, str] = {}
        self._budget = ExpansionBudget()

    def values(self) -> dict[str, str]:
        """Return the service's variables, unless no program could be started with them."""
        values = {key: self.value(definition) for key, definition in self.layers.given.items()}
        sizes = {k: len(f"{k}={v}\0".encode("utf-8", "replace")) for k, v in values.items()}
        largest = max(sizes, key=sizes.__getitem__, default="")
        if sys.platform == "linux" and sizes.get(largest, 0) > _LONGEST_ENTRY:
            limit = f"{_LONGEST_ENTRY // 1024} KiB for one variable"
        elif sum(sizes.values()) > (most := os.sysconf("SC_ARG_MAX")):
            limit = f"{most // 1024} KiB for all variables together"
        else:
            return values
        raise InvalidState(
            f"{largest} ({self.layers.given[largest].source}) has {sizes[largest] // 1024} KiB, "
            f"and the system starts no program with more than {limit}.",
            "Keep large values in a file, and pass its path.",
        )

    def value(self, wanted: Definition) -> str:
        if wanted.form is not Form.CIPHERTEXT and "{{" not in wanted.text:
            return wanted.text
        # Depth first with a stack of our own, since a chain may be longer than Python's.
        trail = {} if wanted in self._values else {wanted: self._needs(wanted)}
        while trail:
            current = next(reversed(trail))
            needed = next((d for d in trail[current] if d not in self._values), None)
            if needed is None:
                place = f"In {current.key} ({current.source})"
                self._values[current] = self._budget.spend(self._compute(current), place)
                trail.popitem()
            elif needed in trail:
                steps = list(trail)
                path = " -> ".join(step.key for step in [*steps[steps.index(needed) :], needed])
                raise InvalidState(
                    f"Variables refer to each other in a cycle: {path}.",
                    "Give one of them a value of its own.",
                )
            else:
                trail[needed] = self._needs(needed)
        return self._values[wanted]

    def _needs(self, definition: Definition) -> Iterator[Definition]:
        pieces = split_references(definition.text) if definition.form is Form.TEMPLATE else ()
        defaults = (piece.default for piece in pieces if isinstance(piece, Reference))
        keys = (
            p.name for p in (*pieces, *defaults) if isinstance(p, Reference) and not p.is_address
        )
        return (meant for key in keys if (meant := self.layers.meant_by(key, definition)))

    def _compute(self, definition: Definition) -> str:
        def resolve(reference: Reference) -> str:
            if reference.is_address:
                return self._address(reference.name)
            meant = self.layers.meant_by(reference.name, definition)
            value, default = self._values[meant] if meant else None, reference.default
            if default is None:
                return inherited(reference.name) if value is None else value
            default = default if isinstance(default, str) else resolve(default)
            if value is None or "\0" in value:
                return inherited(reference.name, ":-", default, value)
            return value or default

        if definition.form is Form.CIPHERTEXT:
            return self._open(definition)
        if definition.form is not Form.TEMPLATE:
            return definition.text
        try:
            return expand(definition.text, resolve)
        except InvalidState as error:
            message = f"In {definition.key} ({definition.source}): {error.message}"
            raise InvalidState(message, error.fix) from None

    def _open(self, definition: Definition) -> str:
        key, secret = definition.key, self._keyring.open(definition.text)
        if secret is None:
            raise RuneyaError(
                f"The secret {key} ({definition.source}) can't be decrypted: "
                f"{self._keyring.why_closed()}.",
                "Get the key with 'runeya key import', or use a value of your own: "
                f"runeya env set {quote(key)} --personal",
            )
        if "\0" in secret:
            raise InvalidState(f"The secret {key} holds a NUL character.", "Set it again.")
        self.secrets.add(secret)
        return secret
