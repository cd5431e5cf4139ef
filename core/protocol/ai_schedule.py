"""What the controller, the CLI and the dashboard say about the heartbeat and AI schedules."""

from dataclasses import dataclass
from enum import StrEnum

from .ai_choices import Effort, Tool
from .wire import Wire

DEFAULT_HEARTBEAT = "*/30 * * * *"


@dataclass(frozen=True)
class ScheduleRequest(Wire):
    schedule: str  # a cron expression
    tool: Tool | None = None
    model: str | None = None
    effort: Effort | None = None
    timeout: float | None = None  # seconds


@dataclass(frozen=True)
class ScenarioScheduleRequest(ScheduleRequest):
    input: str = ""
    allow_changes: bool = False
    max_steps: int | None = None


@dataclass(frozen=True)
class ScheduleRow(ScenarioScheduleRequest):
    scenario_id: str | None = None  # None for the heartbeat
    name: str = ""
    next_at: int | None = None  # epoch ms, provided that the stack is up then


class HeartbeatOutcome(StrEnum):
    QUIET = "quiet"
    TROUBLE = "trouble"
    UNCHANGED = "unchanged"  # the trouble that was told already
    FAILED = "failed"  # the check itself


@dataclass(frozen=True)
class Beat(Wire):
    """A heartbeat that has run. The latest is kept, without its `report`, in run/heartbeat.json."""

    outcome: HeartbeatOutcome
    at: int  # epoch ms
    conversation_id: str | None = None  # in which the trouble was told
    report: str | None = None
    version: int = 1


@dataclass(frozen=True)
class Schedules(Wire):
    heartbeat: ScheduleRow | None
    last_heartbeat: Beat | None
    scenarios: list[ScheduleRow]
    problems: list[str]  # of the entries that can't run, and so are not listed
