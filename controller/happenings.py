"""An agent's happenings, as events."""

from collections.abc import Hashable, Iterator
from typing import Any

from ..core.control import Happening
from ..core.status import Health
from ..core.unit import LOCAL_AGENT, Unit


def events_of(
    happening: Happening, unit: Unit | None, agent: str = LOCAL_AGENT
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The type and payload of each."""
    process = happening.process
    who: dict[str, Any] = {"id": process.id, "service": unit.label if unit else process.name}
    if agent != LOCAL_AGENT:  # the event's own time is by our clock, which makes it an estimate
        who |= {"agent": agent, "agentTs": happening.ts}
    if burst := happening.errors:
        yield "service_error_log", who | burst.to_json()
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
        yield "service_status_changed", who | change
    # Health that merely begins or ends with its process is no news.
    told = process.health in (Health.HEALTHY, Health.UNHEALTHY)
    if told and process.health is not happening.previous_health:
        change = {"health": process.health, "previous": happening.previous_health}
        yield "service_health_changed", who | change | {"reason": process.reason}


def fingerprint(kind: str, payload: dict[str, Any], ts: int) -> Hashable:
    """Equal for two accounts of one happening."""
    ts = payload.get("agentTs", ts)
    return ts, kind, *(str(payload.get(key)) for key in ("id", "status", "health", "seq"))
