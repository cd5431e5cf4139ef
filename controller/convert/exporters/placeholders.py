"""Planning with a stand-in for each port and secret, and reading the stand-ins back as parts."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from ....core.errors import InvalidState, RuneyaError
from ....core.logs.masking import Masker
from ....core.protocol.spec import fill_inherited, inherited
from ....core.secret_keys import looks_secret
from ...plan.addresses import Addresses, Replica
from ...plan.layers import Definition, Form, Layers
from ...plan.resolution import Resolver
from ...plan.secret_commands import commands_in
from ...state.config.stack import Stack
from ...state.secrets.keyring import Keyring
from ..importers.secrets import is_secret
from .description import Inherited, Part, Port, Secret, Text
from .names import identifier, slug, unused

_PORT, _HOST, _SECRET = "port ", "host ", "secret "  # no variable's name holds a space
_CHOSEN_PORTS = range(10_000, 32_768)
# A development password such as "postgres" is also a word that commands hold for other reasons.
_COULD_BE_CHANCE = re.compile(r"[a-z]{,11}|.{,7}", re.DOTALL)


class _PortNumber(int):
    """Planning writes a port into a text with `str`, which here leaves a stand-in."""

    label: str

    def __str__(self) -> str:
        return inherited(_PORT + self.label)


class PortStandIns(Addresses):
    def __init__(
        self, stack: Stack, real: Addresses, names: Mapping[Replica, str], *, hosts: bool
    ) -> None:
        """With `hosts`, a service's host gets a stand-in too."""
        super().__init__(stack, real.ports, real.checkout)
        self._hosts = hosts
        self.by_label: dict[str, Port] = {}
        self.of: dict[str, list[Port]] = {replica.id: [] for replica in names}
        declared = [(replica, port) for replica in names for port in replica.service.ports]
        numbers = {port.port + r.index for r, port in declared if isinstance(port.port, int)}
        labels: set[str] = set()
        for replica, port in declared:
            name, own = names[replica], self.of[replica.id]
            suffix = f"-{slug(port.name or '', str(len(own) + 1))}" if own else ""
            label = unused(identifier(name + suffix), labels, "_")
            if isinstance(port.port, int):
                own.append(Port(label, port.port + replica.index, False, name))
            else:
                own.append(Port(label, _choose(replica.id + label, numbers), True, name))
            self.by_label[label] = own[-1]

    def port(
        self, replica: Replica, name: str | None = None, seen_from: str | None = None
    ) -> int | None:
        for written, port in zip(replica.service.ports, self.of[replica.id], strict=True):
            if name in (None, written.name):
                number = _PortNumber(port.number)
                number.label = port.label
                return number
        return None

    def host(self, replica: Replica) -> str:
        own = self.of[replica.id]
        return inherited(_HOST + own[0].label) if own and self._hosts else super().host(replica)

    def _seen(self, replica: Replica, port: int, side: str) -> int:
        return port  # nothing is forwarded


def on_localhost(text: str) -> str:
    return re.sub(f"\0{_HOST}\\w+\0", "localhost", text)


def _choose(seed: str, taken: set[int]) -> int:
    """The same in every checkout, and unlikely to move when a service is added."""
    start = zlib.crc32(seed.encode()) % len(_CHOSEN_PORTS)
    candidates = chain(_CHOSEN_PORTS[start:], _CHOSEN_PORTS[:start])
    if (number := next((port for port in candidates if port not in taken), None)) is None:
        raise InvalidState('No free port is left for "auto".', "Use fewer.")
    taken.add(number)
    return number


class SecretStandIns:
    """Names each distinct secret. Nothing here needs the key, but for `reveal`."""

    def __init__(self, keyring: Keyring, known: Iterable[str]) -> None:
        self._keyring = keyring
        telling = sorted((s for s in known if not _COULD_BE_CHANCE.fullmatch(s)), key=len)[::-1]
        self.masker = Masker(telling)
        self._copies = re.compile("|".join(map(re.escape, telling)) or "(?!)")
        self._names: dict[str, str] = {}
        self._definitions: dict[str, Definition] = {}

    def hide(self, layers: Layers, owner: str) -> None:
        """Put a stand-in in the place of each secret that `layers` defines."""
        definitions = list(_all_definitions(layers))
        filed = {d: _as_if_unset(d.text) for d in definitions if d.source.startswith("envFile")}
        # An env file's ${KEY} is filled in as it is read, so a secret is traced by its text.
        traced = [text for each, text in filed.items() if is_secret(each.key, text)]
        for each in definitions:
            text = filed.get(each, each.text)
            if self._is_secret(each, text) or (each in filed and any(s in text for s in traced)):
                name = self._name(Definition(each.key, text, each.form, each.source), owner)
                each.text, each.form = inherited(_SECRET + name), Form.LITERAL

    def lift(self, text: str, owner: str) -> Iterable[Part]:
        """`text`, less any secret that someone pasted into it."""
        position = 0
        for copy in self._copies.finditer(text):
            yield text[position : copy.start()]
            yield Secret(self._name(Definition("PASTED_SECRET", copy[0], Form.LITERAL, ""), owner))
            position = copy.end()
        yield text[position:]

    def reveal(self, name: str) -> str:
        text = Resolver(Layers(), self._keyring, str).value(self._definitions[name])
        if commands_in([text]):
            raise RuneyaError(
                f"The secret {name} comes from a command, and is never written to a file.",
                "Export without the secrets, and supply them to the target yourself.",
            )
        return text

    def _is_secret(self, definition: Definition, text: str) -> bool:
        if definition.form in (Form.CIPHERTEXT, Form.COMMAND):
            return True
        if "\0" in text or (definition.form is Form.TEMPLATE and "{{" in text):
            return False
        return looks_secret(definition.key, text) or self.masker.mask_text(text) != text

    def _name(self, definition: Definition, owner: str) -> str:
        identity = f"{definition.key}={definition.text}"
        if identity not in self._names:
            name = identifier(definition.key)
            if name in self._definitions:
                name = unused(identifier(f"{owner.upper()}_{name}"), set(self._definitions), "_")
            self._names[identity], self._definitions[name] = name, definition
        return self._names[identity]


def _all_definitions(layers: Layers) -> Iterator[Definition]:
    """Also those that are overridden or withheld, which a {{KEY}} may still reach."""
    for definition in [*layers.given.values(), *layers.withheld.values()]:
        while definition:
            yield definition
            definition = definition.below


def _as_if_unset(text: str) -> str:
    """An env file's value, where no variable is inherited."""
    pieces = text.split("\0")
    for index in range(1, len(pieces), 2):
        stand_in, pieces[index] = f"\0{pieces[index]}\0", ""
        with suppress(InvalidState):
            pieces[index] = fill_inherited(stand_in, {})
    return "".join(pieces)


def read_parts(text: str, ports: PortStandIns, secrets: SecretStandIns, owner: str) -> Text:
    parts: list[Part] = []
    for index, piece in enumerate(text.split("\0")):
        if index % 2 == 0:
            parts += secrets.lift(piece, owner)
        elif piece.startswith(_PORT):
            parts.append(ports.by_label[piece.removeprefix(_PORT)])
        elif piece.startswith(_HOST):
            parts.append(replace(ports.by_label[piece.removeprefix(_HOST)], host=True))
        elif piece.startswith(_SECRET):
            parts.append(Secret(piece.removeprefix(_SECRET)))
        elif not piece.startswith("["):
            parts.append(Inherited(piece))
        else:
            key, operator, operand, value = json.loads(piece)
            has_default = operator in ("-", ":-")
            if value is None and (operator.endswith("?") or (has_default and not operand)):
                parts.append(Inherited(key))
            elif has_default and (
                value is None or re.search(f"\0(?:{_SECRET}|{_PORT}|{_HOST})", value)
            ):
                parts += read_parts(value or operand, ports, secrets, owner)
            else:
                parts += secrets.lift(_as_if_unset(f"\0{piece}\0"), owner)
    return joined(parts)


def joined(parts: Iterable[Part]) -> Text:
    """With no empty string, and no two strings side by side."""
    found: list[Part] = []
    for part in filter(None, parts):
        if isinstance(part, str) and found and isinstance(last := found[-1], str):
            found[-1] = last + part
        else:
            found.append(part)
    return tuple(found)
