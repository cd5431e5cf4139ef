"""Pairing with an agent, and keeping that pairing. Nothing is stored until the agent has agreed."""

import asyncio
from dataclasses import replace as copy_with
from shlex import quote

from ...core.errors import BadRequest, RuneyaError, Throttled, Unauthorized, Unreachable
from ...core.protocol.control import ROTATE_CALL
from ...core.protocol.passphrase import derive_key, require_strong
from ...core.protocol.status import AgentRow
from ...core.version import VERSION
from ..state.applied import unfinished_elsewhere
from ..state.edits import agents as agent_edits
from ..state.models.agent import Agent, agent_record
from ..state.store.records import Edited
from ..state.store.state_store import StateStore
from .contact_cache import AgentNotes
from .dialing import Endpoint, dial
from .direct import take_stats
from .host_stats import AgentStats
from .listing import agent_row, count_services
from .reach import reach
from .remote import RemoteAgent
from .transport import fetch_fingerprint, require_safe, uses_tls

_NO_STACK = "probe"  # asking how an agent is must not need a stack id


def check_pairable(store: StateStore, name: str, url: str, replace: bool) -> Agent:
    """What can be refused before a passphrase is asked for."""
    record = agent_record(name, url)
    agent_edits.require_free_name(store.inspect().stack, record.name, replace)
    if not uses_tls(record.url):
        require_safe(record.url, None)
    return record


async def pair(
    store: StateStore,
    name: str,
    url: str,
    passphrase: str,
    *,
    workdir: str | None = None,
    replace: bool = False,
    interactive: bool = False,
) -> Edited:
    record = await asyncio.to_thread(check_pairable, store, name, url, replace)
    _require_given(passphrase)
    try:
        async with reach(record.url, interactive=interactive) as dialable:
            pin = await fetch_fingerprint(dialable) if uses_tls(dialable) else None
            key = await asyncio.to_thread(derive_key, passphrase, pin)
            stats = await take_stats(Endpoint(dialable, key, pin), _NO_STACK)
    except RuneyaError as error:
        at_fault = "passphrase" if isinstance(error, Unauthorized | Throttled) else "url"
        error.field = error.field or at_fault
        raise
    record.fingerprint, record.workdir = pin, workdir

    def save() -> Edited:
        edited = agent_edits.put_agent(store, record, passphrase, replace=replace)
        _remember(store, record.name, key)
        return edited

    edited = await asyncio.to_thread(save)
    return copy_with(edited, warnings=[*edited.warnings, *_doubts(stats)])


async def amend(
    store: StateStore,
    name: str,
    changes: dict[str, str | None],
    passphrase: str | None = None,
    *,
    interactive: bool = False,
) -> Edited:
    """A new URL or passphrase is tried first, and the pinned certificate stays."""
    record = agent_edits.paired_agent(store.inspect().stack, name)
    if url := changes.get("url"):
        record.url = changes["url"] = agent_record(record.name, url).url
    key = None
    if passphrase is not None:
        _require_given(passphrase)
        key = await asyncio.to_thread(derive_key, passphrase, record.fingerprint)
    if url or key:
        async with RemoteAgent(store, record, key, interactive=interactive).located() as endpoint:
            await take_stats(endpoint, _NO_STACK)
    edited = agent_edits.change_agent(store, name, changes, passphrase)
    if key:
        _remember(store, name, key)
    return edited


async def rotate(
    store: StateStore, name: str, passphrase: str, *, interactive: bool = False
) -> Edited:
    """Give the agent a new passphrase. It gets only the key, and hangs up on everyone else."""
    require_strong(passphrase)
    record = agent_edits.paired_agent(store.inspect().stack, name)
    key = await asyncio.to_thread(derive_key, passphrase, record.fingerprint)
    async with (
        RemoteAgent(store, record, interactive=interactive).located() as endpoint,
        dial(endpoint, ROTATE_CALL, _NO_STACK, {"key": key.hex()}) as channel,
    ):
        try:
            async with asyncio.timeout(30):
                await channel.receive()
        except (TimeoutError, Unreachable):
            raise Unreachable(
                "The agent did not confirm the new passphrase, so it may have either.",
                f"If it refuses the old one, run: runeya agent set {quote(name)} --passphrase",
            ) from None
    edited = agent_edits.change_agent(store, name, {}, passphrase)
    _remember(store, name, key)
    return copy_with(edited, message=f"The agent '{name}' has its new passphrase.")


def unpair(store: StateStore, name: str, *, force: bool = False) -> Edited:
    record = store.inspect().stack.find_agent(name)
    states = unfinished_elsewhere(store.data)
    left = [
        unit_state.unit.label for unit_state in states if record and unit_state.host == record.name
    ]
    if left and not force:
        raise RuneyaError(
            f"{', '.join(left)} may still run on '{name}'.",
            f"First run: runeya stop {' '.join(map(quote, left))}. "
            f"If the agent is gone for good: runeya agent rm {quote(name)} --force",
            field="name",
        )
    edited = agent_edits.remove_agent(store, name)
    if record:
        AgentNotes(store, record).erase()
    return edited


async def probe(store: StateStore, name: str) -> AgentRow:
    """Ask the agent how it is. That it can't be reached is part of the answer, not an error."""
    stack = store.inspect().stack
    agent = RemoteAgent(store, agent_edits.paired_agent(stack, name))
    services = count_services(stack)[agent.record.name]
    try:
        async with agent.located() as endpoint:
            stats = await take_stats(endpoint, _NO_STACK)
    except RuneyaError as problem:
        return agent_row(agent, AgentStats(), services, problem)
    agent.notes.seen()
    return agent_row(agent, stats, services, None)


def _remember(store: StateStore, name: str, key: bytes) -> None:
    notes = AgentNotes(store, agent_edits.paired_agent(store.inspect().stack, name))
    notes.keep_key(key)
    notes.seen()


def _require_given(passphrase: str) -> None:
    if not passphrase:
        raise BadRequest(
            "The passphrase is empty.",
            "Give the one that 'runeya agent serve' showed, at the prompt or on stdin.",
            field="passphrase",
        )


def _doubts(stats: AgentStats) -> list[str]:
    if stats.pulse and stats.pulse.version != VERSION:
        return [f"The agent runs Runeya {stats.pulse.version}, and this is {VERSION}."]
    return []
