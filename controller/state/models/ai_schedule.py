"""`heartbeat` and `scenarioSchedules` in local.private.json: AI runs that nobody has to start."""

from typing import Annotated

from pydantic import Field

from ....core.protocol.conversation import DEFAULT_STEPS, MOST_STEPS, Effort, Tool
from .base import Flag, Model, Number, Text, Whole
from .process_fields import Cron


class AiSchedule(Model):
    schedule: Cron
    tool: Tool | None = None
    model: Annotated[Text, Field(max_length=128)] | None = None
    effort: Effort | None = None
    timeout: Annotated[Number, Field(gt=0, le=10**9)] | None = None  # seconds


class ScenarioSchedule(AiSchedule):
    scenario: Annotated[Text, Field(max_length=200)]  # its id or its name
    input: Annotated[Text, Field(max_length=50_000)] = ""
    allow_changes: Flag = False
    max_steps: Annotated[Whole, Field(ge=1, le=MOST_STEPS)] = DEFAULT_STEPS
