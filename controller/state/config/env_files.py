"""Layer 2: a service's `envFiles`, each read once for a whole plan."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ....core.errors import InvalidState
from ....core.protocol.spec import fill_inherited, if_secret
from ....core.secret_keys import credentials_in, is_credential, looks_secret
from ..checkouts.git import git_folders, main_checkout, run_git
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
        self._paths: dict[str, Path] = {}
        self._read: dict[tuple[tuple[str, ...], EnvDialect], FileVariables | InvalidState] = {}

    def path_of(self, name: str) -> Path:
        """Locate a file. One that git ignores and a worktree lacks is the main checkout's."""
        if name not in self._paths:
            own = self.own_path_of(name)
            self._paths[name] = own if os.path.lexists(own) else _in_main(self._root, own) or own
        return self._paths[name]

    def own_path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self._root / os.path.expanduser(name)))

    def candidates(self, name: str) -> list[Path]:
        """List where a file is read from now, or would be once it is made."""
        own = self.own_path_of(name)
        main = None if os.path.lexists(own) else _counterpart(self._root, own)
        return [own, main] if main else [own]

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
            borrowed = self.path_of(name) != self.own_path_of(name)
            source = f"envFile {name}{' (from the main checkout)' * borrowed}"
            for assignment in parse_dotenv(decode_text(content, name), name, dialect):
                value = budget.spend(evaluate(assignment, found.values), assignment.place)
                found.values[assignment.key] = value
                found.sources[assignment.key] = source
                with suppress(InvalidState):
                    if looks_secret(assignment.key, written := fill_inherited(value, {})):
                        found.secrets.add(written)
                    elif is_credential(assignment.key, written):
                        found.guessed.add(written)
                    found.guessed |= credentials_in(written)
                if "\0" in value:  # only the agent will know what it is
                    found.secrets.add(if_secret(assignment.key, value))
        return found


def _counterpart(root: Path, path: Path) -> Path | None:
    git = git_folders(root)
    if not git or git.own == git.common or not path.is_relative_to(git.top):
        return None
    return main_checkout(git.top) / path.relative_to(git.top)


def _in_main(root: Path, path: Path) -> Path | None:
    main = _counterpart(root, path)
    found = main and main.exists() and run_git(root, "check-ignore", "-q", str(path)) is not None
    return main if found else None
