"""What is wrong with the state files, gathered so that one run shows it all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ....core.errors import InvalidState

_MOST_LISTED = 20
_LINE = re.compile(r" \(line [0-9]+\)\.$")


@dataclass(frozen=True, slots=True)
class Problem:
    message: str  # begins with the file
    fix: str
    field: str | None = None
    blocking: bool = True  # otherwise it fails `check`, but the stack still runs

    @property
    def identity(self) -> str:
        """The same before and after an edit, which moves lines."""
        return _LINE.sub(".", self.message)

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


def worsened(before: Sequence[Problem], after: Sequence[Problem]) -> list[Problem]:
    """The problems that a change is to blame for.

    Fixing one can bring to light another that it hid, so a new problem is let through when one
    that was at least as grave has gone.
    """
    old, new = {p.identity for p in before}, {p.identity for p in after}
    fixed = [problem.blocking for problem in before if problem.identity not in new]
    return [p for p in after if p.identity not in old and p.blocking > max(fixed, default=-1)]


def refusal(problems: Sequence[Problem], *, of_a_change: bool = False) -> InvalidState:
    first = problems[0]
    lead = "Nothing was changed, as the result would be invalid:" if of_a_change else ""
    if len(problems) == 1:
        return InvalidState(f"{lead} {first.message}".lstrip(), first.fix, field=first.field)
    lines = [lead or f"The state files have {len(problems)} problems:"]
    lines += [f"  - {problem}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  ... and {len(problems) - _MOST_LISTED} more, which 'runeya check' lists.")
    fix = "Fix each, and try again." if of_a_change else "Fix each, then run: runeya check"
    return InvalidState("\n".join(lines), fix, field=first.field)
