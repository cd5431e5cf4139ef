"""What the people of a run are told, and what the user is told of work left undone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..conversations.prompts import untrusted
from .chart import REQUEST, Chart, Member
from .templates import render

# In characters. However many people report, a manager's prompt must fit a model's context.
_FOR_RESULTS, _FOR_ROSTER, _FOR_BACKGROUND = 150_000, 30_000, 8_000
_OF_A_PROMPT = 300
_GAPS_NAMED = 20


@dataclass(frozen=True, slots=True)
class Outcome:
    member: Member
    text: str
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Prompts:
    chart: Chart
    brief: str  # masked
    workspace: Path

    def role(self, member: Member) -> str:
        return render("role.txt", chart=self.chart, member=member, workspace=self.workspace)

    def task(self, member: Member, task: str) -> str:
        brief = self._clipped(self.brief, _FOR_BACKGROUND, REQUEST)
        return render("task.txt", member=member, task=task, brief=brief)

    def next_step(self, member: Member, *, spare: int, rounds: int, first: bool) -> str:
        """With no `spare` calls, they are not told how to delegate."""
        room = min(_OF_A_PROMPT, _FOR_ROSTER // max(1, len(member.reports)))
        return render("next.txt", member=member, spare=spare, rounds=rounds, first=first, room=room)

    def results(self, outcomes: Sequence[Outcome], problems: Sequence[str]) -> str:
        results = [
            (f"{each.member.name} {'failed' if each.failed else 'reports'}", untrusted(text))
            for each, text in zip(outcomes, self._shares(outcomes), strict=True)
        ]
        return render("results.txt", results=results, problems=problems)

    def salvage(self, outcomes: Sequence[Outcome]) -> str:
        """What a manager who failed had been told."""
        shares = zip(outcomes, self._shares(outcomes), strict=True)
        return "".join(f"\n\nFrom their report {o.member.name}:\n{text}" for o, text in shares)

    def _shares(self, outcomes: Sequence[Outcome]) -> list[str]:
        return [
            self._clipped(o.text, _FOR_RESULTS // len(outcomes), o.member.file) for o in outcomes
        ]

    def _clipped(self, text: str, limit: int, file: str) -> str:
        if len(text) <= limit:
            return text
        return f"{text[:limit]}…\n(The rest is in the workspace, in {file}.)"


def left_undone(gaps: Sequence[str]) -> str:
    lines = [f"- {gap}" for gap in gaps[:_GAPS_NAMED]]
    if len(gaps) > _GAPS_NAMED:
        lines.append(f"- And {len(gaps) - _GAPS_NAMED} more, which the work logs have.")
    return "\n".join(["Left undone:", "", *lines])
