"""What an agent's owner lets it run, and where. A guard against mistakes, not a sandbox."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import BadRequest, Forbidden, nearest
from ..core.wire import Wire
from .command_words import runs_command


@dataclass(frozen=True, slots=True)
class Rules(Wire):
    allowed_directories: tuple[str, ...] = ()  # none: all are allowed
    denied_commands: tuple[str, ...] = ()


class Policy:
    """Reads its file for each decision, so a change needs no restart."""

    def __init__(self, path: Path, stacks: Path) -> None:
        self._path = path
        self._stacks = stacks

    def rules(self) -> Rules:
        """A file that can't be understood allows nothing."""
        try:
            written = json.loads(self._path.read_bytes())
            rules, known = Rules.from_json(written), Rules().to_json()
            for key in written.keys() - known.keys():
                guess = nearest(key, known) or " or ".join(known)
                raise BadRequest(f"'{key}' should be {guess}")
        except FileNotFoundError:
            return Rules()
        except (OSError, ValueError, BadRequest) as error:
            raise Forbidden(
                f"The agent's policy, {self._path}, is invalid: {str(error).rstrip('.')}.",
                "Mend it on the agent's machine.",
            ) from None
        return rules

    def check_folder(self, folder: Path) -> None:
        allowed, real = self.rules().allowed_directories, Path(os.path.realpath(folder))
        places = (os.path.realpath(os.path.expanduser(each)) for each in allowed)
        if allowed and not (self._is_a_stacks_own(real) or any(map(real.is_relative_to, places))):
            raise Forbidden(
                f"The agent's policy does not allow the folder {real}.",
                f"Use one in {' or '.join(allowed)}, or see 'runeya agent policy' on its machine.",
            )

    def check_run(self, argv: Sequence[str], cwd: str) -> None:
        self.check_folder(Path(cwd))
        for pattern in self.rules().denied_commands:
            if runs_command(argv, pattern):
                raise Forbidden(
                    f"The agent's policy denies the command '{pattern}'.",
                    "Use another, or see 'runeya agent policy' on its machine.",
                )

    def _is_a_stacks_own(self, folder: Path) -> bool:
        inside = folder.is_relative_to(self._stacks)
        return inside and folder.relative_to(self._stacks).parts[1:2] == ("root",)
