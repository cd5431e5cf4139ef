"""The events that may be worth a notification, as typed values."""

from dataclasses import dataclass

from ...core.spec import Kind
from ...core.status import Cause, Health, Status
from ..events import Event
from ..planning.plan import Plan
from .notice import Topic

EVENT_TYPES = (Topic.STATUS, Topic.HEALTH, Topic.ERRORS)


@dataclass(frozen=True, slots=True)
class Subject:
    id: str
    label: str
    is_task: bool = False
    checked: bool = False  # it has a health check


@dataclass(frozen=True, slots=True)
class StatusChanged:
    subject: Subject
    status: Status
    cause: Cause
    reason: str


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


News = StatusChanged | HealthChanged | ErrorsLogged


def read_news(event: Event, plan: Plan) -> News:
    """`event` has one of the `EVENT_TYPES`."""
    told = event.payload
    planned = plan.units.get(told["id"])
    subject = Subject(
        told["id"],
        told["service"],
        is_task=bool(planned and planned.unit.kind is Kind.TASK),
        checked=bool(planned and planned.spec and planned.spec.check),
    )
    if event.type == Topic.STATUS:
        return StatusChanged(subject, Status(told["status"]), Cause(told["cause"]), told["reason"])
    if event.type == Topic.HEALTH:
        return HealthChanged(subject, Health(told["health"]), told["reason"])
    return ErrorsLogged(subject, told["count"], told["seq"], told["text"])
