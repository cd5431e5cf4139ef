"""settings.json, and an entry of projects.json."""

from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from .base import Flag, Invalid, Model, Name, Number, Record, Text, TextId, Whole
from .enterprise import Enterprise
from .scenario import Scenario

LONGEST_PARSER = 16 * 1024

Days = Annotated[Number, Field(gt=0, le=36_500)]


def _check_size(code: str) -> str:
    if len(code.encode()) > LONGEST_PARSER:
        raise Invalid("is over the limit of 16 KB", "Split it into two parsers.")
    return code


class Parser(Model):
    id: TextId = ""
    name: Name
    code: Annotated[Text, AfterValidator(_check_size)]
    version: Annotated[Whole, Field(ge=1, le=2)] = 1
    created_at: Text | None = None
    updated_at: Text | None = None


class Notifications(Model):
    model_config = ConfigDict(alias_generator=None)  # these keys are snake_case in the file too

    service_status_changed: Flag = True
    service_health_changed: Flag = True
    service_error_log: Flag = True
    scenario_waiting_input: Flag = False
    ai_conversation_complete: Flag = False
    ai_conversation_error: Flag = False


class Retention(Model):
    log_megabytes: Annotated[Number, Field(gt=0, le=2**30)] = 256  # MiB for each service
    log_days: Days = 90
    event_days: Days = 365
    history_days: Days = 365
    backup_days: Days = 30
    temporary_days: Days = 1


class Settings(Model):
    mode: Literal["local-simple"] = "local-simple"
    log_parsers: list[Parser] = Field(default_factory=list)
    scenarios: list[Scenario] = Field(default_factory=list)
    enterprises: list[Enterprise] = Field(default_factory=list)
    notifications: Notifications = Field(default_factory=Notifications)
    retention: Retention = Field(default_factory=Retention)


DEFAULT_PROJECT = "default"


class Project(Record):
    description: Text | None = None
