"""AI schedules on a terminal."""

import os
from datetime import datetime
from typing import TYPE_CHECKING

from ...controller.ai.schedule_listing import list_schedules
from ...controller.ai.tools.discovery import find_tool
from ...core.errors import RuneyaError
from ...core.protocol.ai_schedule import Beat, HeartbeatOutcome, ScheduleRequest, ScheduleRow
from ...core.protocol.conversation import Effort, Tool
from ..commands.editing import one_line
from .output import note, print_table, warn

if TYPE_CHECKING:
    from ...controller.state.store.state_store import StateStore

_PULSES = {
    HeartbeatOutcome.QUIET: "nothing was wrong",
    HeartbeatOutcome.TROUBLE: "it found trouble",
    HeartbeatOutcome.UNCHANGED: "the trouble was the same",
    HeartbeatOutcome.FAILED: "it could not run",
}


def schedule_request(
    cron: str, tool: str | None, model: str | None, effort: str | None, timeout: float | None
) -> ScheduleRequest:
    wanted = (Tool.CODEX if tool == "codex" else Tool.CLAUDE) if tool else None
    return ScheduleRequest(cron.strip(), wanted, model, Effort(effort) if effort else None, timeout)


def announce(store: "StateStore", scenario_id: str | None) -> None:
    """When the schedule that was just set comes next. With no id, the heartbeat's."""
    listed = list_schedules(store)
    for row in filter(None, (listed.heartbeat, *listed.scenarios)):
        if row.scenario_id == scenario_id:
            note(f"Next run: {_local(row.next_at)}, if the stack is up. Each run calls the AI.")
            try:
                find_tool(os.environ, row.tool)
            except RuneyaError as error:
                warn(str(error))


def print_schedules(rows: list[ScheduleRow]) -> None:
    cells = [
        [one_line(row.name), one_line(row.schedule), _local(row.next_at), _permission(row)]
        for row in rows
    ]
    print_table(["NAME", "SCHEDULE", "NEXT", "MAY"], cells)


def describe_heartbeat(row: ScheduleRow | None, last: Beat | None) -> str:
    lines = [f"On: {one_line(row.schedule)} (next: {_local(row.next_at)})" if row else "Off"]
    if last:
        lines.append(f"Last run: {_local(last.at)}, when {_PULSES[last.outcome]}")
    if last and last.conversation_id:
        lines.append(f"See: runeya conversation show {last.conversation_id[:8]}")
    return "\n".join(lines)


def _permission(row: ScheduleRow) -> str:
    return "make changes" if row.allow_changes else "only read"


def _local(epoch_ms: int | None) -> str:
    return f"{datetime.fromtimestamp(epoch_ms / 1000):%Y-%m-%d %H:%M:%S}" if epoch_ms else "never"
