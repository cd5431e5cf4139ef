"""Everything that can be asked of a running stack. The API is a thin layer over this."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..core.concurrency import within
from ..core.environment import inheritable
from ..core.errors import BadRequest, InvalidState, RuneyaError, Unreachable, error_from_json
from ..core.operations import Outcome, Progress, StartWish, StopWish, Until, Verdict, WaitWish
from ..core.status import ServiceRow, Usage
from ..core.unit import LOCAL_AGENT, Unit
from .agents.link import Link
from .coordinator import Coordinator
from .orchestration import verdicts
from .orchestration.applied import Entry, Goal
from .orchestration.orchestrator import Inherited
from .orchestration.rows import known_units, row_of
from .orchestration.wishes import Wishes, with_needs
from .planning.selection import select
from .state.layout import SERVICES

_AGENT_START_SECONDS = 45
_ANSWER_SECONDS = 3  # an agent that is silent for this long has its services shown as unknown
_START_GRACE_SECONDS = 3  # `runeya up & runeya wait` must not depend on who comes first
_ROWS_SECONDS = 0.08
_HEARTBEAT_SECONDS = 2  # so that a client can tell a long wait from a frozen controller
_REST_FACTOR = 9  # however large the stack, verdicts and rows each take a tenth of our time
_UNIT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.\d+)?", re.IGNORECASE)


class Operations:
    def __init__(self, coordinator: Coordinator, shown: Callable[[ServiceRow], ServiceRow]) -> None:
        """`shown` gives a row the addresses that work on this machine, and what sync has to say."""
        self._coordinator = coordinator
        self._shown = shown
        self._state = coordinator.state
        self._board = coordinator.board

    def units(self, names: Sequence[str] = ()) -> list[Unit]:
        planned = {key: each.unit for key, each in self._state.plan.units.items()}
        return select(known_units(self._board.entries, planned).values(), names)

    async def status(self, names: Sequence[str] = ()) -> list[ServiceRow]:
        await self._state.catch_up()
        hosts = {LOCAL_AGENT}
        if self._coordinator.fleet.agents:
            hosts |= {entry.host for entry in self._entries(names) if entry.order}
        links = [link for name, link in self._coordinator.links.items() if name in hosts]
        answers = await asyncio.gather(*map(_measure, links))
        usage = {key: each for answer in answers for key, each in (answer or {}).items()}
        silent = {link.name for link, answer in zip(links, answers, strict=True) if answer is None}
        return self.rows(self.units(names), usage, silent)

    def rows(
        self, units: list[Unit], usage: dict[str, Usage] | None = None, silent: Collection[str] = ()
    ) -> list[ServiceRow]:
        planned = self._state.plan.units
        known = self._state.stack is not None and not self._has_lost_its_files()
        digests = (
            planned[u.id].digest if u.id in planned else "" if known else None for u in units
        )
        return [
            self._shown(row_of(self._board, unit, digest, (usage or {}).get(unit.id), silent))
            for unit, digest in zip(units, digests, strict=True)
        ]

    async def up(self, wish: StartWish) -> Outcome:
        return await self._start("up", wish, lambda wishes: wishes.up(wish.names))

    async def start(self, wish: StartWish) -> Outcome:
        return await self._start("start", wish, lambda wishes: wishes.start(wish.names))

    async def restart(self, wish: StartWish) -> Outcome:
        return await self._start("restart", wish, lambda wishes: wishes.restart(wish.names))

    async def use_environment(self, wish: StartWish) -> Outcome:
        return await self._start("use_environment", wish, Wishes.follow_environment)

    async def stop(self, wish: StopWish, name: str = "stop") -> Outcome:
        coordinator = self._coordinator
        await self._state.catch_up()
        remote = [e for e in self._board.entries.values() if e.host != LOCAL_AGENT and e.may_run]
        if remote and wish.names:
            named = {unit.id for unit in self.units(wish.names)}
            remote = [entry for entry in remote if entry.unit.id in named]
        # An agent that turns out to have rebooted must not first be told to start them again.
        with self._holding_back({entry.unit.id for entry in remote}):
            await coordinator.links[LOCAL_AGENT].require(_AGENT_START_SECONDS)
            if name != "down" or not self._is_stopping():
                await coordinator.fleet.call_on({e.host for e in remote} - self._board.reachable)
            self._state.refresh()
            warnings = coordinator.abandon_unpaired()
            wishes = Wishes(coordinator.orchestrator, self._state.plan, None)
            outcome = replace(wishes.stop(wish.names, wish.kill), warnings=tuple(warnings))
            self._announce(name, wish.names)
        return await self.await_stop(outcome) if wish.wait else outcome

    async def await_stop(self, begun: Outcome) -> Outcome:
        return await self._conclude(begun, WaitWish(begun.awaited, Until.STOPPED, float("inf")))

    async def progress(
        self, wish: WaitWish, with_rows: bool = True
    ) -> AsyncGenerator[Progress, None]:
        """Rows as they change, and last a verdict."""
        changes, began = self._coordinator.changes, time.monotonic()
        ids = await self._awaited(wish)
        if wish.until is Until.READY:
            await self._confirm_readiness(ids)
        shown: dict[str, ServiceRow] = {}
        heard: dict[str, object] = {}
        rows_due = spoke_at = float("-inf")
        while True:
            rings, now = changes.rings, time.monotonic()
            worked = time.thread_time()
            patience = began + wish.timeout - now
            verdict = self._judge(wish, ids, out_of_time=patience <= 0)
            rest = _rest_after(worked)
            if verdict or (with_rows and now >= rows_due):
                stirred = ids if verdict else self._stirred(ids, heard)
                rows = [row for row in self._rows_of(stirred) if shown.get(row.id) != row]
                shown |= {row.id: row for row in rows}
                if rows or verdict or now >= spoke_at + _HEARTBEAT_SECONDS:
                    spoke_at = now
                    yield Progress(tuple(rows), verdict)
                rows_due = now + max(_ROWS_SECONDS, _rest_after(worked))
            elif with_rows:
                patience = min(patience, rows_due - now)
            if verdict:
                return
            await asyncio.sleep(rest)
            await changes.after(rings, min(patience, _HEARTBEAT_SECONDS))

    async def wait(self, wish: WaitWish) -> Outcome:
        return await self._conclude(Outcome(awaited=tuple(await self._awaited(wish))), wish)

    async def _start(
        self, name: str, wish: StartWish, decide: Callable[[Wishes], Outcome]
    ) -> Outcome:
        coordinator = self._coordinator
        _require_timeout(wish.timeout)
        self._refuse_while_closing()
        await coordinator.links[LOCAL_AGENT].require(_AGENT_START_SECONDS)
        self._refuse_while_closing()
        plan = await self._state.require_valid()
        inherited = None if wish.inherit is None else Inherited.of(inheritable(wish.inherit))
        if wish.environment is not None:
            from .state.environment_edits import use_environment

            # First, so that a mistyped name changes nothing.
            select((each.unit for each in plan.units.values()), wish.names)
            await asyncio.to_thread(use_environment, self._state.store, wish.environment)
            await self._state.require_valid()
        await coordinator.fleet.call_on(self._agents_needed(wish.names))
        warnings = coordinator.abandon_unpaired()
        warnings += [each for prepare in coordinator.preparers for each in await prepare()]
        self._refuse_while_closing()
        plan = await self._state.require_valid()
        if self._has_lost_its_files():
            raise InvalidState(
                f"There is no stack here: {self._state.store.data.path / SERVICES} is missing. "
                "Nothing was started or stopped.",
                "Go back to a branch that has it. To stop what still runs: runeya down",
            )
        outcome = decide(Wishes(coordinator.orchestrator, plan, inherited))
        self._announce(name, wish.names)
        wait = WaitWish(outcome.awaited, timeout=wish.timeout) if wish.wait else None
        return await self._conclude(replace(outcome, warnings=(*plan.warnings, *warnings)), wait)

    def _entries(self, names: Sequence[str]) -> list[Entry]:
        entries = self._board.entries
        return [entries[unit.id] for unit in self.units(names) if unit.id in entries]

    @contextmanager
    def _holding_back(self, ids: Collection[str]) -> Iterator[None]:
        def gate(unit: Unit) -> str | None:
            return "about to be stopped" if unit.id in ids else None

        self._board.gates.append(gate)
        try:
            yield
        finally:
            self._board.gates.remove(gate)
            self._coordinator.recheck()

    def _is_stopping(self) -> bool:
        return all(entry.goal is Goal.STOP for entry in self._board.entries.values())

    def _agents_needed(self, names: Sequence[str]) -> set[str]:
        if not self._coordinator.fleet.agents:
            return set()
        planned = {key: each.unit for key, each in self._state.plan.units.items()}
        entries = self._board.entries
        named = select(planned.values(), names)
        if not names:
            running = {unit_id for unit_id, entry in entries.items() if entry.may_run}
            named = [u for u in named if u.autostart or u.schedule or u.id in running]
        units = with_needs(named, planned, lambda need: True)
        ran = (entries[unit.id] for unit in units if unit.id in entries)
        return {unit.agent for unit in units} | {entry.host for entry in ran if entry.may_run}

    def _announce(self, operation: str, names: Sequence[str]) -> None:
        labels = [unit.label for unit in self.units(names)] if names else []
        self._coordinator.events.add("operation", {"operation": operation, "services": labels})
        self._coordinator.settle()

    async def _conclude(self, outcome: Outcome, wait: WaitWish | None) -> Outcome:
        if wait and outcome.awaited:
            async for progress in self.progress(wait, with_rows=False):
                if (verdict := progress.verdict) and verdict.error:
                    raise error_from_json(verdict.error)
                warnings = outcome.warnings + (verdict.warnings if verdict else ())
                outcome = replace(outcome, services=progress.services, warnings=warnings)
        return outcome

    async def _awaited(self, wish: WaitWish) -> list[str]:
        _require_timeout(wish.timeout)
        await self._coordinator.links[LOCAL_AGENT].require(_AGENT_START_SECONDS)
        self._state.refresh()
        entries, changes = self._board.entries, self._coordinator.changes
        deadline = time.monotonic() + min(wish.timeout, _START_GRACE_SECONDS)
        # The id of a removed unit stops meaning anything the moment that it has stopped.
        known = {unit.id for unit in self.units()}
        names = [name for name in wish.names if name in known or not _UNIT_ID.fullmatch(name)]
        while True:
            rings = changes.rings
            units = self.units(names) if names or not wish.names else []
            if wish.until is Until.STOPPED:
                return [unit.id for unit in units]
            idle = [u for u in units if u.id not in entries or self._is_idle(u.id)]
            wanted = [u.id for u in units if u.id in entries and not self._is_idle(u.id)]
            if not idle if wish.names else wanted:
                return wanted if wish.names else verdicts.without_side_tasks(self._board, wanted)
            if time.monotonic() >= deadline:
                subject = f"{idle[0].label} is not" if wish.names else "Nothing is"
                raise RuneyaError(f"{subject} running.", "Start it with: runeya up -d")
            await changes.after(rings, deadline - time.monotonic())

    async def _confirm_readiness(self, ids: list[str]) -> None:
        """Have agents look at what counts as ready, since they find a suspension when asked."""
        board, links = self._board, self._coordinator.links
        entries = filter(None, map(board.entries.get, ids))
        hosts = {e.host for e in entries if (now := board.current(e)) and now.ready and now.pid}
        await asyncio.gather(*(_measure(links[host]) for host in hosts if host in links))

    def _has_lost_its_files(self) -> bool:
        """Tell whether the stack's files are gone, as on a branch that has none."""
        if self._state.plan.units or not self._board.entries:
            return False
        return not (self._state.store.data.path / SERVICES).exists()

    def _is_idle(self, unit_id: str) -> bool:
        entry = self._board.entries[unit_id]
        return entry.goal is Goal.STOP and not (entry.problem or entry.removed)

    def _judge(self, wish: WaitWish, ids: list[str], out_of_time: bool) -> Verdict | None:
        if wish.until is Until.READY:
            verdict = verdicts.readiness(self._board, ids)
            if out_of_time and not verdict:
                verdict = verdicts.timed_out(self._board, ids, wish.timeout)
            return verdict and verdicts.with_kills(self._board, ids, verdict)
        late = Verdict(RuneyaError("Some services have not stopped yet.").to_json())
        return verdicts.stillness(self._board, ids) or (late if out_of_time else None)

    def _stirred(self, ids: list[str], heard: dict[str, object]) -> list[str]:
        """All but those that were ordered to run, and whose agent has said nothing since."""
        board, stirred = self._board, []
        for key in ids:
            entry, sign = board.entries.get(key), None
            if entry and entry.goal is Goal.RUN and entry.host in board.reachable:
                sign = board.current(entry) or Goal.RUN
            if sign is None or heard.get(key) is not sign:
                stirred.append(key)
            heard[key] = sign
        return stirred

    def _rows_of(self, ids: list[str]) -> list[ServiceRow]:
        entries = self._board.entries
        return self.rows([entries[key].unit for key in ids if key in entries])

    def _refuse_while_closing(self) -> None:
        if self._coordinator.going_down:
            raise Unreachable("The stack is going down.", "Try again when it is down.")


async def _measure(link: Link) -> dict[str, Usage] | None:
    if link.name == LOCAL_AGENT:
        return await link.measure(_ANSWER_SECONDS)
    # Counted from when it fell silent, so that only the first to ask is kept waiting.
    if not link.connections:
        await within(_ANSWER_SECONDS - link.silence, link.attempted())
    return await link.measure(_ANSWER_SECONDS - link.silence) if link.endpoint else None


def _rest_after(began_working: float) -> float:
    return min((time.thread_time() - began_working) * _REST_FACTOR, 0.5)


def _require_timeout(seconds: float) -> None:
    if not seconds >= 0:
        raise BadRequest("The timeout must be 0 or more seconds.", field="timeout")
