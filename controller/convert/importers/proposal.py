"""What a reader makes of a file. Its texts are literal, but for `variables.stand_in`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...state.models.process_fields import EnvDialect
from .source import Source


@dataclass(slots=True, repr=False)
class Proposal:
    """One service, with its secrets still in plain text."""

    name: str
    place: str
    command: str
    cwd: Path
    shell: bool = True  # otherwise `command` is quoted words, which a shell would read alike
    prelude: list[str] = field(default_factory=list)  # shell statements to run first
    env: dict[str, str] = field(default_factory=dict)
    environments: dict[str, dict[str, str]] = field(default_factory=dict)  # overlays on `env`
    env_files: list[Source] = field(default_factory=list)
    dialect: EnvDialect = EnvDialect.COMPOSE  # of `env_files`
    shell_wins: bool = False  # over `env_files`
    needs: dict[str, dict[str, Any]] = field(default_factory=dict)  # by name, as in `dependsOn`
    fields: dict[str, Any] = field(default_factory=dict)  # as services.json spells them

    def count_replicas_in(self, key: str, first: int = 0) -> None:
        """Other tools number the copies of a process from 0."""
        self.prelude.append(f"export {key}=$((${{RUNEYA_REPLICA:-1}} {first - 1:+}))")


@dataclass(slots=True, repr=False)
class Reading:
    source: Source
    services: list[Proposal] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)  # for an environment
    shared_env_file: bool = False  # the source is for every service's `envFiles`
    warnings: list[str] = field(default_factory=list)
    _left_out: dict[str, tuple[int, str, list[str]]] = field(default_factory=dict)

    def warn(self, place: str, message: str) -> None:
        self.warnings.append(f"{place}: {message}")

    def warn_once(self, place: str, message: str) -> None:
        if not any(warning.endswith(f": {message}") for warning in self.warnings):
            self.warn(place, message)

    def leave_out(self, place: str, owner: str, what: str) -> None:
        """Owners that lose the same thing share one warning."""
        if what not in self._left_out:
            self._left_out[what] = (len(self.warnings), place, [])
            self.warnings.append("")
        index, first_place, owners = self._left_out[what]
        owners += [owner] * (owner not in owners)
        self.warnings[index] = f"{first_place}: not carried over from {', '.join(owners)}: {what}"
