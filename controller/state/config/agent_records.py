"""Telling which record of agents.json is the agent that the controller starts itself."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ....core.process.runtime import AGENT_PORT
from ....core.protocol.unit import LOCAL_AGENT

if TYPE_CHECKING:
    from ..models.agent import Agent
    from .stack import Stack

LOCAL_URL = f"http://127.0.0.1:{AGENT_PORT}"


def local_record(entries: Iterable[Any]) -> dict[str, Any] | None:
    records = [entry for entry in entries if isinstance(entry, dict)]
    named = (record for record in records if record.get("name") == LOCAL_AGENT)
    at_home = (
        record
        for record in records
        if str(record.get("url")).rstrip("/") == LOCAL_URL
        and str(record.get("paired")).lower() != "true"
        and not record.get("fingerprint")
    )
    return next(named, None) or next(at_home, None)


def paired_agents(stack: "Stack") -> list["Agent"]:
    """All the others."""
    return [a for a in stack.agents if a is not stack.local_agent and a.name != LOCAL_AGENT]
