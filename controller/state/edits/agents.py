"""Adding, changing and removing paired agents, and choosing where a service runs for oneself."""

import uuid
from collections.abc import Mapping
from shlex import quote
from typing import Any

from ....core.errors import BadRequest, unknown_name
from ....core.protocol.unit import LOCAL_AGENT
from ..config.agent_records import paired_agents
from ..config.identity import timestamp
from ..config.stack import Stack
from ..models.agent import Agent
from ..store.draft import Draft
from ..store.records import Edited, child, objects_in
from ..store.state_store import StateStore


def paired_agent(stack: Stack, name: str) -> Agent:
    found, paired = stack.find_agent(name), paired_agents(stack)
    if found and found in paired:
        return found
    if found or name == LOCAL_AGENT:
        raise BadRequest(
            f"'{name}' is this checkout's own agent, which 'runeya up' starts.",
            "Name one that was paired. See them with: runeya agent list",
            field="name",
        )
    fix = f"Pair with it: runeya agent add {quote(name)} URL"
    error = unknown_name("agent", name, (agent.name for agent in paired), fix)
    error.field = "name"
    raise error


def require_free_name(stack: Stack, name: str, replace: bool) -> None:
    taken = stack.find_agent(name)
    if name == LOCAL_AGENT or (taken and taken is stack.local_agent):
        message = f"'{name}' is the name of this checkout's own agent."
        raise BadRequest(message, "Choose another name.", field="name")
    if taken and not replace:
        raise BadRequest(
            f"There is already an agent named '{name}'.",
            "Choose another name, or pair with it again: runeya agent add NAME URL --replace",
            field="name",
        )


def put_agent(store: StateStore, agent: Agent, passphrase: str, *, replace: bool) -> Edited:
    """Store a pairing. One that is replaced keeps its id, and its workdir unless given one."""
    with store.edit(f"Paired with the agent '{agent.name}' at {agent.url}.") as draft:
        require_free_name(draft.before, agent.name, replace)
        for other in paired_agents(draft.before):
            if other.identity == agent.identity and other.name != agent.name:
                raise BadRequest(
                    f"That agent is already paired, as '{other.name}'.",
                    f"Use that name, or first run: runeya agent rm {quote(other.name)}",
                    field="url",
                )
        record: dict[str, Any] = _raw(draft, agent.name) or {}
        if not record:
            record.update(id=str(uuid.uuid4()), name=agent.name)
            draft.agents.append(record)
        record["url"] = agent.url
        record["passphrase"] = draft.seal(passphrase, replacing=record.get("passphrase"))
        record.update(registeredAt=timestamp(), paired=True)
        _apply(record, {"fingerprint": agent.fingerprint})
        _apply(record, {"workdir": agent.workdir or record.get("workdir")})
    return Edited.by(draft)


def change_agent(
    store: StateStore, name: str, changes: Mapping[str, str | None], passphrase: str | None = None
) -> Edited:
    with store.edit(f"Changed the agent '{name}'.") as draft:
        record = _raw(draft, paired_agent(draft.before, name).name)
        assert record is not None
        _apply(record, changes)
        if passphrase is not None:
            record["passphrase"] = draft.seal(passphrase, replacing=record.get("passphrase"))
    return Edited.by(draft)


def remove_agent(store: StateStore, name: str) -> Edited:
    with store.edit(f"Removed the agent '{name}'.") as draft:
        stack = draft.before
        # A record too broken to be read can be removed all the same.
        broken = not stack.find_agent(name) and name != LOCAL_AGENT and _raw(draft, name)
        record = broken or _raw(draft, paired_agent(stack, name).name)
        draft.agents[:] = [other for other in draft.agents if other is not record]
        names = {name, *(str(record.get(key)) for key in ("id", "name") if record)}
        if placed := [stack.label(s) for s in stack.services if s.agent_id in names]:
            draft.warnings.append(
                f"It is still the agentId of {', '.join(placed)}. "
                f"To run one here: runeya agent place {quote(placed[0])} local"
            )
    return Edited.by(draft)


def place_service(
    store: StateStore, service: str, agent: str | None, *, sync: bool = False
) -> Edited:
    """A personal override of the service's agentId, and of its sync. None removes them."""
    with store.edit("") as draft:
        stack = draft.before
        found = stack.service(service)
        label = stack.label(found)
        if agent not in (None, LOCAL_AGENT):
            agent = paired_agent(stack, agent).name
        placed = child(child(draft.local, "overrides", dict), "agents", dict)
        for key in [key for key in placed if stack.find_service(key) is found]:
            del placed[key]
        if agent:
            placed[label] = agent
        overrides = draft.local["overrides"]
        listed = child(overrides, "sync", list)
        listed[:] = [key for key in listed if stack.find_service(str(key)) is not found]
        listed += [label] * sync
        if not listed:
            del overrides["sync"]
        where = agent or found.agent_id or LOCAL_AGENT
        where += " with a copy of your files" * sync
        how = "in this checkout only" if agent else "as services.json says"
        draft.message = f"'{label}' is placed on {where}, {how}. To apply that: runeya up -d"
    return Edited.by(draft)


def _raw(draft: Draft, name: str) -> dict[str, Any] | None:
    named = (r for r in objects_in(draft.agents) if str(r.get("name")).strip() == name)
    return next(named, None)


def _apply(record: dict[str, Any], changes: Mapping[str, str | None]) -> None:
    for key, value in changes.items():
        if value:
            record[key] = value
        else:
            record.pop(key, None)
