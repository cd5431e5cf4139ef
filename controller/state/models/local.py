"""local.private.json: what belongs to one person's checkout."""

from typing import Annotated

from pydantic import Field

from .ai_schedule import AiSchedule, ScenarioSchedule
from .backup import Backup
from .base import Id, Model, Text, Texts, Whole
from .channel import Channels
from .environment import Key, VariableValue
from .process_fields import Ports
from .service import Service
from .settings import Notifications

PortNumber = Annotated[Whole, Field(ge=1, le=65535)]


class PersonalVariable(VariableValue):
    key: Key
    """The variable's name."""
    environment: Text | None = None
    """Apply it only while this environment is active."""
    service: Text | None = None
    """Apply it only to this service."""


class Overrides(Model):
    variables: list[PersonalVariable] = Field(default_factory=list)
    """Variables that win over all others."""
    ports: dict[str, Ports] = Field(default_factory=dict)
    """By service: ports that replace its own."""
    agents: dict[str, Text] = Field(default_factory=dict)
    """By service: the agent that runs it, in place of `agentId`."""
    sync: Texts = Field(default_factory=list)
    """The services whose agent gets a copy of the root's files, as with `sync`."""
    notifications: Notifications = Field(default_factory=Notifications)
    """Those that are set here win over `settings.json`."""
    muted: Texts = Field(default_factory=list)
    """The services that send you no notification."""


class Local(Model):
    stack_id: Id = ""
    """Tells this checkout's stack from others on an agent. Filled in."""
    active_environment: Text | None = None
    """Set by `runeya env use`; by default the first."""
    removed_environment: Text | None = None
    """The id of the active environment that was removed. An undo makes it active again."""
    assigned_ports: dict[str, PortNumber] = Field(default_factory=dict)
    """The numbers of `"auto"` ports. Remove it to have them chosen again."""
    forwarded_ports: dict[str, dict[str, PortNumber]] = Field(default_factory=dict)
    """By agent: where another machine's port answers, if not on its own number."""
    overrides: Overrides = Field(default_factory=Overrides)
    """Your own changes to the committed files."""
    services: list[Service] = Field(default_factory=list)
    """Services of your own, written as in `services.json`."""
    temporary_services: list[Service] = Field(default_factory=list)
    """Those of `runeya start --name`, which `runeya down` removes."""
    channels: Channels = Field(default_factory=list)
    """Where notifications go."""
    backup: Backup = Field(default_factory=Backup)
    """When backups are made, and where they are copied to."""
    heartbeat: AiSchedule | None = None
    """When the AI looks the stack over."""
    scenario_schedules: list[ScenarioSchedule] = Field(default_factory=list)
    """When scenarios run by themselves."""
