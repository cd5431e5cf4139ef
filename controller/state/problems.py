"""What is wrong with the state files, gathered so that one run shows it all."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import InvalidState

_MOST_LISTED = 20


@dataclass(frozen=True, slots=True)
class Problem:
    message: str  # begins with the file
    fix: str
    field: str | None = None
    blocking: bool = True  # otherwise it fails `check`, but the stack still runs

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


def refusal(problems: Sequence[Problem]) -> InvalidState:
    first = problems[0]
    if len(problems) == 1:
        return InvalidState(first.message, first.fix, field=first.field)
    lines = [f"The state files have {len(problems)} problems:"]
    lines += [f"  - {problem}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  ... and {len(problems) - _MOST_LISTED} more, which 'runeya check' lists.")
    return InvalidState("\n".join(lines), "Mend each, then run: runeya check", field=first.field)
