"""A link for each paired agent, kept in step with agents.json."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from ...core.concurrency import ChangeSignal, within
from ...core.errors import RuneyaError
from ..plan.live_state import LiveState
from ..state.config.agent_records import paired_agents
from ..state.models.agent import Agent
from ..state.store.layout import AGENTS
from ..state.store.locking import LockBusy, without_waiting
from .link import Link, Listener
from .remote import RemoteAgent

_NOTE_SECONDS = 60
_CHANCE_SECONDS = 3.0
_SLIM_CHANCE_SECONDS = 1.0  # for one that was out of reach a moment ago
_CONFIRM_SECONDS = 5.0


class Fleet:
    def __init__(
        self,
        state: LiveState,
        links: dict[str, Link],
        stack_id: str,
        listener: Listener,
        is_busy: Callable[[str], bool],
    ) -> None:
        self.agents: dict[str, RemoteAgent] = {}
        self._state = state
        self._links = links
        self._stack_id = stack_id
        self._listener = listener
        self._is_busy = is_busy
        self._changes = ChangeSignal()

    def follow(self) -> None:
        """An agent whose record is gone keeps its connection until its services have stopped."""
        if (records := self._records()) is None:
            return
        for name, record in records.items():
            known = self.agents.get(name)
            if known and self._is_reached_alike(known.record, record):
                known.record = record
                continue
            agent = self.agents[name] = RemoteAgent(self._state.store, record)
            if link := self._links.get(name):
                link.locator = agent
                link.redial()
            else:
                self._links[name] = Link(name, agent, self._stack_id, self._listener)
        listed = {record.identity for record in records.values()}
        for name in self.agents.keys() - records.keys():
            renamed = self.agents[name].record.identity in listed
            if renamed or not (self._links[name].endpoint and self._is_busy(name)):
                del self.agents[name], self._links[name]
        self._changes.notify()

    def is_sure(self) -> bool:
        """Whether an agent that has no link was really removed, and is not just misspelt."""
        stack = self._state.stack
        return stack is not None and not any(each.startswith(AGENTS) for each in stack.warnings)

    async def run(self) -> None:
        running: dict[Link, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                generation = self._changes.generation
                wanted = {self._links[name] for name in self.agents}
                for link in wanted - running.keys():
                    running[link] = tasks.create_task(link.keep_up())
                for link in running.keys() - wanted:
                    running.pop(link).cancel()
                await self._changes.after(generation, _NOTE_SECONDS if running else None)
                for link in running:
                    self.note_contact(link)

    def note_contact(self, link: Link) -> None:
        if link.name in self.agents and link.stats.seen_at:
            self.agents[link.name].notes.seen(link.stats.seen_at)

    async def call_on(self, names: Iterable[str]) -> None:
        """Give these agents a short chance to connect, or to show that they still are."""
        await asyncio.gather(*(self._call_on(self._links[n]) for n in names if n in self.agents))

    async def _call_on(self, link: Link) -> None:
        if link.endpoint and await within(_CONFIRM_SECONDS - link.silence, link.ping()):
            await within(_CHANCE_SECONDS, link.attempted())
            return
        failing = bool(link.endpoint or link.problem)
        if failing:
            link.redial()
            self._listener.agent_missed(link)
            await link.dropped()
        await within(_SLIM_CHANCE_SECONDS if failing else _CHANCE_SECONDS, link.attempted())

    def _is_reached_alike(self, old: Agent, new: Agent) -> bool:
        """A new key changes how the passphrase is spelled, and must not cost the connection."""
        if _access(old) != _access(new):
            return False
        if old.passphrase == new.passphrase:
            return True
        keyring = self._state.store.keyring()
        return (keyring.open(old.passphrase) or "") == keyring.open(new.passphrase)

    def _records(self) -> dict[str, Agent] | None:
        stack = self._state.stack
        if not stack:  # other files are invalid, but what runs must stay in reach
            with suppress(RuneyaError, OSError, LockBusy):
                stack = without_waiting(self._state.store.inspect).stack
        if not stack:
            return None
        # Two links to one agent would keep taking the stack from each other.
        distinct: dict[str, Agent] = {}
        for record in paired_agents(stack):
            distinct.setdefault(record.identity, record)
        return {record.name: record for record in distinct.values()}


def _access(record: Agent) -> tuple[str | None, ...]:
    return record.id, record.url, record.fingerprint
