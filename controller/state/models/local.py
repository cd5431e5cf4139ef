"""local.private.json: what belongs to one person's checkout."""

from typing import Annotated

from pydantic import Field

from .ai_schedule import AiSchedule, ScenarioSchedule
from .backup import Backup
from .base import Flag, Id, Model, Text, Texts, Whole
from .channel import Channels
from .environment import Key
from .process_fields import Ports
from .settings import Notifications

PortNumber = Annotated[Whole, Field(ge=1, le=65535)]


class PersonalVariable(Model):
    key: Key
    value: Text = Field("", repr=False)
    secret: Flag = False
    environment: Text | None = None  # only while this one is active
    service: Text | None = None  # only for this one


class Overrides(Model):
    variables: list[PersonalVariable] = Field(default_factory=list)
    ports: dict[str, Ports] = Field(default_factory=dict)  # by service
    agents: dict[str, Text] = Field(default_factory=dict)  # by service
    notifications: Notifications = Field(default_factory=Notifications)  # those that are set
    muted: Texts = Field(default_factory=list)  # services


class Local(Model):
    stack_id: Id = ""
    active_environment: Text | None = None
    assigned_ports: dict[str, PortNumber] = Field(default_factory=dict)
    # By agent: where another machine's port answers, if not on its own number.
    forwarded_ports: dict[str, dict[str, PortNumber]] = Field(default_factory=dict)
    overrides: Overrides = Field(default_factory=Overrides)
    channels: Channels = Field(default_factory=list)
    backup: Backup = Field(default_factory=Backup)
    heartbeat: AiSchedule | None = None
    scenario_schedules: list[ScenarioSchedule] = Field(default_factory=list)
