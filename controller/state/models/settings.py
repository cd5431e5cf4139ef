"""settings.json, and an entry of projects.json."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, ConfigDict, Field

from .base import Flag, Invalid, Model, Name, Number, Record, Text, TextId, Whole, duration_in
from .enterprise import Enterprise
from .scenario import Scenario

LONGEST_PARSER = 16 * 1024

Days = Annotated[Number, Field(gt=0, le=36_500), duration_in(86_400)]


def _check_size(code: str) -> str:
    if len(code.encode()) > LONGEST_PARSER:
        raise Invalid("is over the limit of 16 KB", "Split it into two parsers.")
    return code


class Parser(Model):
    id: TextId = ""
    """What `parserIds` may call it, besides its name."""
    name: Name
    """Its name."""
    code: Annotated[Text, AfterValidator(_check_size)]
    """Up to 16 KB of JavaScript."""
    version: Annotated[Whole, Field(ge=1, le=2)] = 1
    """The interface: 1 is `(raw, stream) => result`, and 2 is `(line) => line`."""
    created_at: Text | None = None
    """When it was made. Filled in."""
    updated_at: Text | None = None
    """When it was last edited. Filled in."""


class Notifications(Model):
    model_config = ConfigDict(alias_generator=None)  # these keys are snake_case in the file too

    service_status_changed: Flag = True
    """A service crashes, gives up, ends or recovers."""
    service_health_changed: Flag = True
    """A service becomes unhealthy, or healthy again."""
    service_error_log: Flag = True
    """A service logs errors."""
    scenario_waiting_input: Flag = False
    """A scenario needs your answer."""
    ai_conversation_complete: Flag = False
    """An AI run has ended."""
    ai_conversation_error: Flag = False
    """An AI run has failed."""


class Retention(Model):
    log_megabytes: Annotated[Number, Field(gt=0, le=2**30)] = 256
    """The size of each service's log, in MiB."""
    log_days: Days = 90
    """The age of logs, also those of stopped and removed services."""
    trace_megabytes: Annotated[Number, Field(ge=1, le=2**20)] = 256
    """The size of all traces, in MiB, on each machine."""
    event_days: Days = 365
    """The age of events. Past 256 MiB, `events.jsonl` is cut to its newest 192 whatever their
    age."""
    history_days: Days = 365
    """The age of commits. The newest expired one stays, so that the next can be undone."""
    backup_days: Days = 30
    """The age of backups. The newest always stays."""
    temporary_days: Days = 1
    """The age of temporary files that a crash left. Those of an unfinished change stay."""
    cache_days: Days = 7
    """The time since a cached embedding or generated title was last used."""


class Settings(Model):
    mode: Literal["local-simple"] = "local-simple"
    """The only mode."""
    log_parsers: list[Parser] = Field(default_factory=list)
    """The parsers that services can name in `parserIds`."""
    scenarios: list[Scenario] = Field(default_factory=list)
    """Graphs of prompts. A faulty one blocks no `up`."""
    enterprises: list[Enterprise] = Field(default_factory=list)
    """Hierarchies of AI personas. A faulty one blocks no `up`."""
    notifications: Notifications = Field(default_factory=Notifications)
    """Which kinds of notification are sent."""
    retention: Retention = Field(default_factory=Retention)
    """How long logs, events, history, backups and temporary files are kept."""


DEFAULT_PROJECT = "default"


class Project(Record):
    description: Text | None = None
    """What it is for."""
    defaults: dict[str, Any] = Field(default_factory=dict, repr=False)
    """Fields for each of its services. A service's `env` and `envFiles` add to these, and its
    other fields replace them."""

    NOT_SHARED: ClassVar = frozenset(
        {"id", "name", "projectId", "createdAt", "updatedAt"}
        | {"dependsOn", "envSecrets", "environments"}
    )
