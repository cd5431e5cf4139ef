"""`heartbeat` and `scenarioSchedules` in local.private.json: AI runs that nobody has to start."""

from typing import Annotated

from pydantic import Field

from ....core.protocol.ai_choices import DEFAULT_STEPS, MOST_STEPS, Effort, Tool
from .base import Flag, Model, Number, Text, Whole, duration_in
from .process_fields import Cron


class AiSchedule(Model):
    schedule: Cron
    """A cron expression, in local time."""
    tool: Tool | None = None
    """The AI tool to call."""
    model: Annotated[Text, Field(max_length=128)] | None = None
    """The model; by default the tool's own."""
    effort: Effort | None = None
    """How hard the model thinks."""
    timeout: Annotated[Number, Field(gt=0, le=10**9), duration_in(1)] | None = None
    """A run's deadline, in seconds."""


class ScenarioSchedule(AiSchedule):
    scenario: Annotated[Text, Field(max_length=200)]
    """Its id or its name."""
    input: Annotated[Text, Field(max_length=50_000)] = ""
    """The run's input. It is not encrypted here."""
    allow_changes: Flag = False
    """Let the run edit files, and start and stop services."""
    max_steps: Annotated[Whole, Field(ge=1, le=MOST_STEPS)] = DEFAULT_STEPS
    """The run fails past this many visits to nodes."""
