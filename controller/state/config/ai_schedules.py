"""Reading the AI schedules of local.private.json. No fault in them keeps the stack from running."""

from collections.abc import Sequence
from typing import Any

from ..models.ai_schedule import AiSchedule, ScenarioSchedule
from ..models.scenario import Scenario
from ..store.layout import LOCAL
from .problems import Problem
from .validation import Findings

HEARTBEAT, SCHEDULES = "heartbeat", "scenarioSchedules"


def read_heartbeat(raw: Any, findings: Findings) -> AiSchedule | None:
    if not raw:
        return None
    return findings.validate(AiSchedule, raw, f"{LOCAL}, {HEARTBEAT}", blocking=False)


def read_schedules(
    raw: Any, scenarios: Sequence[Scenario], findings: Findings
) -> list[ScenarioSchedule]:
    """Those that can run, each with its scenario's id."""

    def complain(what: str, fix: str) -> None:
        findings.problems.append(Problem(f"{LOCAL}, {SCHEDULES}: {what}.", fix, blocking=False))

    if raw and not isinstance(raw, list):
        complain("it must be an array", "Write it as [{...}, {...}].")
        return []
    ids = {each.name.strip(): each.id for each in scenarios} | {e.id: e.id for e in scenarios}
    found: dict[str, ScenarioSchedule] = {}
    for written in raw or ():
        name = written.get("scenario") if isinstance(written, dict) else None
        place = f"{LOCAL}, {SCHEDULES}" + (f", {name[:200]!r}" if isinstance(name, str) else "")
        if not (entry := findings.validate(ScenarioSchedule, written, place, blocking=False)):
            continue
        if not (key := ids.get(entry.scenario.strip())):
            fix = f"Fix it, or run: runeya scenario schedule {entry.scenario!r} --off"
            complain(f"the scenario {entry.scenario!r} does not exist or is invalid", fix)
        elif key in found:
            complain(f"the scenario {entry.scenario!r} has two schedules", "Remove one.")
        else:
            found[key], entry.scenario = entry, key
    return list(found.values())


def take_out(local: dict[str, Any], names: set[str]) -> list[Any]:
    """Remove the schedules of the scenario with these `names`, and return them."""
    written = local.get(SCHEDULES) or []
    written = written if isinstance(written, list) else [written]
    taken = [e for e in written if isinstance(e, dict) and str(e.get("scenario")).strip() in names]
    if kept := [entry for entry in written if entry not in taken]:
        local[SCHEDULES] = kept
    else:
        local.pop(SCHEDULES, None)
    return taken
