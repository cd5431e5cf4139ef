"""Agents as rows, for `runeya agent list` and the API."""

from collections import Counter
from dataclasses import replace

from ...core.errors import RuneyaError
from ...core.protocol.status import AgentRow
from ...core.protocol.unit import LOCAL_AGENT
from ..state.config.stack import Stack
from .host_stats import AgentStats
from .remote import RemoteAgent


def count_services(stack: Stack | None) -> Counter[str]:
    """By the name of the agent that each is placed on, personal overrides included."""
    if not stack:
        return Counter()
    overrides = stack.local.overrides.agents.items()
    personal = {found.id: agent for name, agent in overrides if (found := stack.find_service(name))}
    counts = Counter[str]()
    for service in stack.services:
        wanted = personal.get(service.id, service.agent_id) or LOCAL_AGENT
        agent = stack.find_agent(wanted)
        counts[
            (LOCAL_AGENT if agent is stack.local_agent else agent.name) if agent else wanted
        ] += 1
    return counts


def agent_row(
    agent: RemoteAgent, stats: AgentStats, services: int, problem: RuneyaError | None
) -> AgentRow:
    record = agent.record
    row = AgentRow(
        id=record.id,
        name=record.name,
        url=record.url,
        local=False,
        last_seen_at=agent.notes.last_seen(),
        fingerprint=record.fingerprint,
        workdir=record.workdir,
        services=services,
    )
    return _with_stats(row, stats, problem)


def local_row(
    stack: Stack | None, url: str | None, stats: AgentStats, problem: RuneyaError | None
) -> AgentRow:
    record = stack and stack.local_agent
    services = count_services(stack)[LOCAL_AGENT]
    row = AgentRow(record.id if record else LOCAL_AGENT, LOCAL_AGENT, url, True, services=services)
    return _with_stats(row, stats, problem)


def _with_stats(row: AgentRow, stats: AgentStats, problem: RuneyaError | None) -> AgentRow:
    row = replace(row, last_seen_at=stats.seen_at or row.last_seen_at)
    if pulse := stats.pulse:
        row = replace(row, version=pulse.version, cpus=pulse.cpus)
    if problem:
        return replace(row, problem=str(problem))
    return replace(row, reachable=True, latency_ms=stats.latency_ms, load=pulse and pulse.load)
