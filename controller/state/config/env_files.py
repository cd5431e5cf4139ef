"""Layer 2: a service's `envFiles`, each read once for a whole plan."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ....core.errors import InvalidState
from ....core.protocol.spec import fill_inherited, if_secret
from ....core.secret_keys import credentials_in, is_credential, looks_secret
from ..models.process_fields import EnvDialect
from ..store.text_files import decode_text, read_bytes
from .dotenv import evaluate, parse_dotenv
from .references import ExpansionBudget

_LARGEST_FILE = 4 * 2**20


@dataclass(slots=True, repr=False)
class FileVariables:
    values: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)
    guessed: set[str] = field(default_factory=set)  # what an agent finds without being told


class EnvFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[tuple[tuple[str, ...], EnvDialect], FileVariables | InvalidState] = {}

    def path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self._root / os.path.expanduser(name)))

    def variables(
        self, names: tuple[str, ...], dialect: EnvDialect = EnvDialect.COMPOSE
    ) -> FileVariables:
        if (names, dialect) not in self._read:
            try:
                self._read[names, dialect] = self._load(names, dialect)
            except InvalidState as error:
                self._read[names, dialect] = error
        if isinstance(found := self._read[names, dialect], InvalidState):
            raise InvalidState(found.message, found.fix, field="envFiles")
        return found

    def secrets(self) -> set[str]:
        """Of all the files read so far."""
        loaded = (found for found in self._read.values() if isinstance(found, FileVariables))
        return {secret for found in loaded for secret in (*found.secrets, *found.guessed)}

    def _load(self, names: tuple[str, ...], dialect: EnvDialect) -> FileVariables:
        found, budget = FileVariables(), ExpansionBudget()
        for name in names:
            content = read_bytes(self.path_of(name), name, _LARGEST_FILE)
            if content is None:
                raise InvalidState(
                    f"The env file {self.path_of(name)} does not exist.",
                    "Create it, or remove it from envFiles.",
                )
            for assignment in parse_dotenv(decode_text(content, name), name, dialect):
                value = budget.spend(evaluate(assignment, found.values), assignment.place)
                found.values[assignment.key] = value
                found.sources[assignment.key] = f"envFile {name}"
                with suppress(InvalidState):
                    if looks_secret(assignment.key, written := fill_inherited(value, {})):
                        found.secrets.add(written)
                    elif is_credential(assignment.key, written):
                        found.guessed.add(written)
                    found.guessed |= credentials_in(written)
                if "\0" in value:  # only the agent will know what it is
                    found.secrets.add(if_secret(assignment.key, value))
        return found
