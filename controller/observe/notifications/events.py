"""The events that may be worth a notification, as typed values."""

from collections.abc import Callable
from dataclasses import dataclass

from ....core.protocol.spec import Kind
from ....core.protocol.status import Cause, Health, Status
from ....core.protocol.unit import LOCAL_AGENT
from ...plan.plan import Plan
from ...state.events import Event
from ...state.notifications.preferences import Topic

SERVICE_TOPICS = (Topic.STATUS, Topic.HEALTH, Topic.ERRORS)
EVENT_TYPES = (*SERVICE_TOPICS, "agent_lost", "agent_connected")


@dataclass(frozen=True, slots=True)
class Subject:
    id: str
    label: str
    is_task: bool = False
    checked: bool = False  # it has a health check
    agent: str = LOCAL_AGENT


@dataclass(frozen=True, slots=True)
class StatusChanged:
    subject: Subject
    status: Status
    cause: Cause
    reason: str
    error: str = ""  # the exception that it died of
    seq: int | None = None  # of that line


@dataclass(frozen=True, slots=True)
class HealthChanged:
    subject: Subject
    health: Health
    reason: str


@dataclass(frozen=True, slots=True)
class ErrorsLogged:
    subject: Subject
    count: int
    seq: int
    first_line: str
    fatal: bool = False  # the crash that follows names it too


@dataclass(frozen=True, slots=True)
class ReachChanged:
    agent: str
    reachable: bool


ServiceNews = StatusChanged | HealthChanged | ErrorsLogged
News = ServiceNews | ReachChanged


def read_news(event: Event, plan: Plan, clean: Callable[[str], str]) -> News:
    """`event` has one of the `EVENT_TYPES`. All text but names goes through `clean`."""
    told = event.payload
    if event.type not in SERVICE_TOPICS:
        return ReachChanged(told["agent"], event.type == "agent_connected")
    planned = plan.units.get(told["id"])
    subject = Subject(
        told["id"],
        told["service"],
        is_task=bool(planned and planned.unit.kind is Kind.TASK),
        checked=bool(planned and planned.spec and planned.spec.check),
        agent=planned.unit.agent if planned else LOCAL_AGENT,
    )
    if event.type == Topic.STATUS:
        status, cause = Status(told["status"]), Cause(told["cause"])
        error, seq = clean(told.get("error", "")), told.get("errorSeq")
        return StatusChanged(subject, status, cause, clean(told["reason"]), error, seq)
    if event.type == Topic.HEALTH:
        return HealthChanged(subject, Health(told["health"]), clean(told["reason"]))
    return ErrorsLogged(subject, told["count"], told["seq"], clean(told["text"]), "fatal" in told)
