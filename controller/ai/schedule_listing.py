"""What is scheduled, and how the latest heartbeat went. It works with nothing running."""

import time
from contextlib import suppress

from ...core.cron import Cron
from ...core.errors import RuneyaError
from ...core.protocol.ai_schedule import Beat, ScheduleRow, Schedules
from ..state.config.ai_schedules import HEARTBEAT, SCHEDULES
from ..state.models.ai_schedule import AiSchedule
from ..state.secrets.known_secrets import masker_of
from ..state.store.layout import LOCAL
from ..state.store.state_store import StateStore

LAST_BEAT = "run/heartbeat.json"


def list_schedules(store: StateStore) -> Schedules:
    found, mask = store.inspect(), masker_of(store).mask_text
    local = found.stack.local
    names = {each.id: each.name for each in found.stack.settings.scenarios}

    def row(entry: AiSchedule, name: str, scenario_id: str | None = None) -> ScheduleRow:
        due = Cron(entry.schedule).next_after(time.time())
        known = set(type(entry).model_fields)
        fields = entry.model_dump(mode="json", by_alias=True, include=known)
        fields |= {"name": name, "scenarioId": scenario_id, "nextAt": due and round(due * 1000)}
        return ScheduleRow.from_json(fields | {"input": mask(str(fields.get("input", "")))})

    places = (f"{LOCAL}, {HEARTBEAT}", f"{LOCAL}, {SCHEDULES}")
    # A fault of the whole file may hide every schedule.
    problems = [p for p in found.problems if p.message.startswith(LOCAL if p.blocking else places)]
    return Schedules(
        local.heartbeat and row(local.heartbeat, HEARTBEAT),
        last_beat(store),
        [row(each, names[each.scenario], each.scenario) for each in local.scenario_schedules],
        [mask(str(problem)) for problem in problems],
    )


def last_beat(store: StateStore) -> Beat | None:
    with suppress(RuneyaError, OSError):  # at worst, a trouble is told again
        return Beat.loads(store.folder.read(LAST_BEAT) or b"")
    return None
