"""How a service's state looks on a terminal: always a word, never colour alone."""

from collections.abc import Mapping
from typing import Any

from .output import pad, styled

_COLOURS = {
    "healthy": "green",
    "running": "green",
    "ready": "green",
    "completed": "green",
    "starting": "yellow",
    "waiting": "yellow",
    "stopping": "yellow",
    "backoff": "red",
    "suspended": "red",
    "unhealthy": "red",
    "failed": "red",
    "unknown": "magenta",
}


def badge(word: str, size: int = 0) -> str:
    return pad(styled(word, _COLOURS.get(word, "dim")), size)


def stage_of(row: Mapping[str, Any]) -> str:
    """One word for status, health and readiness together."""
    if row["status"] != "running":
        return row["status"]
    if row["ready"]:
        return "ready"
    if row["reason"].startswith("suspended"):
        return "suspended"
    if row["health"] == "unhealthy":
        return "unhealthy"
    return "running" if row["kind"] == "task" else "starting"
