"""An agent's happenings, as events."""

from ..core.control import Happening
from ..core.status import Health
from ..core.unit import Unit
from .events import EventLog


def record_happening(events: EventLog, happening: Happening, unit: Unit | None) -> None:
    process = happening.process
    who = {"id": process.id, "service": unit.label if unit else process.name}
    if burst := happening.errors:
        events.add("service_error_log", who | burst.to_json(), happening.ts)
    if process.status is not happening.previous_status:
        change = {
            "status": process.status,
            "previous": happening.previous_status,
            "reason": process.reason,
            "cause": process.cause,
            "pid": process.pid,
            "exitCode": process.exit_code,
            "restarts": process.restarts,
        }
        events.add("service_status_changed", who | change, happening.ts)
    # Health that merely begins or ends with its process is no news.
    told = process.health in (Health.HEALTHY, Health.UNHEALTHY)
    if told and process.health is not happening.previous_health:
        change = {"health": process.health, "previous": happening.previous_health}
        events.add(
            "service_health_changed", who | change | {"reason": process.reason}, happening.ts
        )
