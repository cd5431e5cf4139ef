"""Setting when the heartbeat and scenarios run by themselves."""

from contextlib import suppress
from typing import Any

from ....core.errors import NotFound
from ....core.protocol.ai_schedule import ScenarioScheduleRequest, ScheduleRequest
from ..config.ai_definitions import SCENARIO, find_entry, load_definition, read_entries
from ..config.ai_schedules import HEARTBEAT, SCHEDULES, take_out
from ..config.problems import refusal
from ..config.validation import Findings, field_names
from ..models.ai_schedule import AiSchedule, ScenarioSchedule
from ..notifications.preferences import Preferences, Topic
from ..store.draft import Draft
from ..store.records import Edited
from ..store.state_store import StateStore


def set_heartbeat(store: StateStore, request: ScheduleRequest | None) -> Edited:
    """None turns it off."""
    with store.edit(f"The heartbeat is {'on' if request else 'off'}.") as draft:
        if request:
            old = draft.local.get(HEARTBEAT)
            draft.local[HEARTBEAT] = _entry(draft, AiSchedule, request.to_json(), old)
        else:
            draft.local.pop(HEARTBEAT, None)
    return Edited.by(draft)


def schedule_scenario(
    store: StateStore, reference: str, request: ScenarioScheduleRequest
) -> Edited:
    """In place of the schedule that it had."""
    with store.edit("Scheduled a scenario.") as draft:
        scenario = load_definition(store, SCENARIO, reference)
        old = take_out(draft.local, {scenario.id, scenario.name.strip()})
        given = {"scenario": scenario.id} | request.to_json()
        entry = _entry(draft, ScenarioSchedule, given, next(iter(old), None))
        draft.local.setdefault(SCHEDULES, []).append(entry)
        asks = any(node.type == "ask_user" for node in scenario.nodes)
        if asks and not Preferences.of(store.inspect().stack).want(Topic.SCENARIO_WAITING):
            draft.warnings.append(
                "No run begins while one waits for an answer, and you won't be told of that until "
                f"the notification {Topic.SCENARIO_WAITING} is on. See: runeya notify --help"
            )
        draft.message = f"Scheduled the scenario '{scenario.name}'."
    return Edited.by(draft)


def unschedule_scenario(store: StateStore, reference: str) -> Edited:
    """Also one that is gone, by what its schedule calls it."""
    with store.edit(f"The scenario '{reference}' has no schedule now.", validate=False) as draft:
        entries, names = read_entries(store, SCENARIO), {reference.strip()}
        with suppress(NotFound):
            entry = find_entry(SCENARIO, entries, reference)
            names |= {entry.id, entry.name.strip()}
        if not take_out(draft.local, names):
            find_entry(SCENARIO, entries, reference)  # to catch a mistyped name
    return Edited.by(draft)


def _entry(
    draft: Draft, model: type[AiSchedule], given: dict[str, Any], old: Any
) -> dict[str, Any]:
    from ....core.cron import Cron

    entry = {key: value for key, value in given.items() if value not in (None, "")}
    entry = {key: value for key, value in entry.items() if value is not False}
    findings = Findings()
    if not (checked := findings.validate(model, entry, "the schedule")):
        raise refusal(findings.problems, of_a_change=True)
    if Cron(checked.schedule).next_after(0) is None:
        draft.warnings.append(f"The time '{checked.schedule}' never comes.")
    unknown = old if isinstance(old, dict) else {}
    return entry | {key: value for key, value in unknown.items() if key not in field_names(model)}
