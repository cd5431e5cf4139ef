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


class Causes:
    """Says why services can't start once for each cause, and then refers to the first of them."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def shorten(self, row: dict[str, Any]) -> dict[str, Any]:
        if row["status"] != "failed" or row["exitCode"] is not None or row["signal"]:
            return row
        first = self._first.setdefault(row["reason"], row["label"])
        return row if first == row["label"] else row | {"reason": f"same cause as {first}"}
