"""The way from each version of the files to the next, in order."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.errors import InvalidState
from ..state.assembly import inspect
from ..state.layout import SCHEMA_VERSION
from ..state.problems import refusal
from .single_project import convert_single_project
from .workspace import Workspace


@dataclass(frozen=True, slots=True)
class Step:
    description: str
    apply: Callable[[Workspace], None]


def _adoption_of(version: int) -> Step:
    def require_valid(workspace: Workspace) -> None:
        if problems := inspect(workspace.document).problems:
            reason = refusal(problems)
            raise InvalidState(
                f"Nothing was changed: no conversion from version {version} is known, and the "
                f"files are not valid as version {SCHEMA_VERSION}.\n{reason.message}",
                f"{reason.fix if len(problems) == 1 else 'Mend each.'} Then run: runeya migrate",
            )

    return Step(f"Adopt version {version} as {version + 1}, since it is valid", require_valid)


# By the version that a step leads from. A new version adds one here.
STEPS = {1: _adoption_of(1), 2: _adoption_of(2)}

# It leads to version 3, whichever of ours those files claim.
SINGLE_PROJECT_STEP = Step("Convert the project.json layout", convert_single_project)
AFTER_SINGLE_PROJECT = 3
