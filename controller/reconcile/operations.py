"""Everything that can be asked of a running stack. The API is a thin layer over this."""

import asyncio
import os
import re
import time
from collections.abc import AsyncGenerator, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ...core.concurrency import within
from ...core.errors import BadRequest, InvalidState, RuneyaError, Unreachable, error_from_json
from ...core.process.environment import inheritable
from ...core.protocol.operations import (
    Outcome,
    Progress,
    StartRequest,
    StopRequest,
    Until,
    WaitRequest,
    WaitResult,
)
from ...core.protocol.status import ServiceRow, Usage
from ...core.protocol.unit import LOCAL_AGENT, Dependency, Unit
from ..agents.link import Link
from ..plan.secret_commands import Results, run_commands
from ..plan.selection import select
from ..state.applied import Target, UnitState
from ..state.store.layout import SERVICES
from . import wait_results
from .hooks import Hook
from .orchestrator import Inherited
from .reconciler import Reconciler
from .requests import Requests, SecretsNeeded, with_dependencies
from .rows import known_units, row_of

_AGENT_START_SECONDS = 45
_ANSWER_SECONDS = 3  # an agent that is silent for this long has its services shown as unknown
_START_GRACE_SECONDS = 3  # `runeya up & runeya wait` must not depend on who comes first
_ROWS_SECONDS = 0.08
_HEARTBEAT_SECONDS = 2  # so that a client can tell a long wait from a frozen controller
_REST_FACTOR = 9  # however large the stack, wait results and rows each take a tenth of our time
_UNIT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.\d+)?", re.IGNORECASE)


class _AboutToStop(Hook):
    def __init__(self, ids: Collection[str]) -> None:
        self._ids = ids

    def gate(self, unit: Unit) -> str | None:
        return "about to be stopped" if unit.id in self._ids else None


class Operations:
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._state = reconciler.state
        self._stack = reconciler.stack_state

    def units(self, names: Sequence[str] = ()) -> list[Unit]:
        planned = {key: each.unit for key, each in self._state.plan.units.items()}
        return select(known_units(self._stack.units, planned).values(), names)

    async def status(self, names: Sequence[str] = ()) -> list[ServiceRow]:
        await self._state.catch_up()
        hosts = {LOCAL_AGENT}
        if self._reconciler.fleet.agents:
            hosts |= {each.host for each in self._states(names) if each.dispatched.number}
        links = [link for name, link in self._reconciler.links.items() if name in hosts]
        answers = await asyncio.gather(*map(_measure, links))
        usage = {key: each for answer in answers for key, each in (answer or {}).items()}
        usage |= await self._reconciler.shared.measure()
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
        rows = [
            row_of(self._stack, unit, digest, (usage or {}).get(unit.id), silent)
            for unit, digest in zip(units, digests, strict=True)
        ]
        for hook in self._reconciler.hooks:
            rows = list(map(hook.annotate, rows))
        return rows

    async def up(self, request: StartRequest) -> Outcome:
        return await self._start("up", request, lambda requests: requests.up(request.names))

    async def start(self, request: StartRequest) -> Outcome:
        return await self._start("start", request, lambda requests: requests.start(request.names))

    async def ensure(self, request: StartRequest) -> Outcome:
        return await self._start("run", request, lambda requests: requests.ensure(request.names))

    async def restart(self, request: StartRequest) -> Outcome:
        return await self._start(
            "restart", request, lambda requests: requests.restart(request.names)
        )

    async def use_environment(self, request: StartRequest) -> Outcome:
        return await self._start("use_environment", request, Requests.follow_environment)

    async def stop(self, request: StopRequest, name: str = "stop") -> Outcome:
        reconciler = self._reconciler
        await self._state.catch_up()
        remote = [e for e in self._stack.units.values() if e.host != LOCAL_AGENT and e.may_run]
        if remote and request.names:
            named = {unit.id for unit in self.units(request.names)}
            remote = [each for each in remote if each.unit.id in named]
        # An agent that turns out to have rebooted must not first be told to start them again.
        with self._holding_back({each.unit.id for each in remote}):
            await reconciler.links[LOCAL_AGENT].require(_AGENT_START_SECONDS)
            if name != "down" or not self._is_stopping():
                await reconciler.fleet.call_on({e.host for e in remote} - self._stack.reachable)
                if not request.names:
                    await self._hear_unrecorded_agents()
            self._state.refresh()
            warnings = reconciler.abandon_unpaired()
            requests = Requests(reconciler.orchestrator, self._state.plan, None)
            outcome = replace(requests.stop(request.names, request.kill), warnings=tuple(warnings))
            self._announce(name, request.names)
        return await self.await_stop(outcome) if request.wait else outcome

    async def remove_temporary(self) -> None:
        """Forget the services that last until `down`."""
        if (stack := self._state.stack) and stack.local.temporary_services:
            ids = {service.id for service in stack.local.temporary_services}
            states = [e for e in self._stack.units.values() if e.unit.service_id in ids]
            self._reconciler.orchestrator.remove(states)
            self._reconciler.reconcile()
            await asyncio.to_thread(self._state.store.forget_temporary_services)

    async def _hear_unrecorded_agents(self) -> None:
        """Wait for a first try at agents with no applied state, which may have been deleted."""
        placed = {each.unit.agent for each in self._state.plan.units.values()}
        unrecorded = placed - {each.host for each in self._stack.units.values()}
        for link in [self._reconciler.links[name] for name in unrecorded & self._stack.dialing]:
            await within(_AGENT_START_SECONDS, link.attempted())

    async def await_stop(self, begun: Outcome) -> Outcome:
        return await self._conclude(begun, WaitRequest(begun.awaited, Until.STOPPED, float("inf")))

    async def progress(
        self, request: WaitRequest, with_rows: bool = True
    ) -> AsyncGenerator[Progress, None]:
        """Yield rows as they change, and last the result."""
        changes, began = self._reconciler.changes, time.monotonic()
        ids = await self._awaited(request)
        if request.until is Until.READY:
            await self._confirm_readiness(ids)
        shown: dict[str, ServiceRow] = {}
        heard: dict[str, object] = {}
        rows_due = spoke_at = float("-inf")
        while True:
            generation, now = changes.generation, time.monotonic()
            worked = time.thread_time()
            timeout = began + request.timeout - now
            result = self._judge(request, ids, out_of_time=timeout <= 0)
            rest = _rest_after(worked)
            if result or (with_rows and now >= rows_due):
                changed = ids if result else self._changed(ids, heard)
                rows = [row for row in self._rows_of(changed) if shown.get(row.id) != row]
                shown |= {row.id: row for row in rows}
                if rows or result or now >= spoke_at + _HEARTBEAT_SECONDS:
                    spoke_at = now
                    yield Progress(tuple(rows), result)
                rows_due = now + max(_ROWS_SECONDS, _rest_after(worked))
            elif with_rows:
                timeout = min(timeout, rows_due - now)
            if result:
                return
            await asyncio.sleep(rest)
            await changes.after(generation, min(timeout, _HEARTBEAT_SECONDS))

    async def wait(self, request: WaitRequest) -> Outcome:
        return await self._conclude(Outcome(awaited=tuple(await self._awaited(request))), request)

    async def _start(
        self, name: str, request: StartRequest, decide: Callable[[Requests], Outcome]
    ) -> Outcome:
        reconciler = self._reconciler
        _require_timeout(request.timeout)
        self._refuse_while_closing()
        await reconciler.links[LOCAL_AGENT].require(_AGENT_START_SECONDS)
        self._refuse_while_closing()
        plan = await self._state.require_valid()
        inherited = None if request.inherit is None else Inherited.of(inheritable(request.inherit))
        if request.environment is not None:
            from ..state.edits.environments import use_environment

            # First, so that a mistyped name changes nothing.
            select((each.unit for each in plan.units.values()), request.names)
            await asyncio.to_thread(use_environment, self._state.store, request.environment)
            await self._state.require_valid()
        await reconciler.fleet.call_on(self._agents_needed(request.names))
        warnings = reconciler.abandon_unpaired()
        for hook in tuple(reconciler.hooks):
            warnings += await hook.before_start()
        fetched: Results = {}
        while True:
            self._refuse_while_closing()
            plan = await self._state.require_valid()
            if self._has_lost_its_files():
                raise InvalidState(
                    f"There is no stack here: {self._state.store.data.path / SERVICES} is missing. "
                    "Nothing was started or stopped.",
                    "Go back to a branch that has it. To stop what still runs: runeya down",
                )
            try:
                outcome = decide(Requests(reconciler.orchestrator, plan, inherited, fetched))
                break
            except SecretsNeeded as needed:
                environment = inherited.variables if inherited else inheritable(os.environ)
                fetched |= await run_commands(
                    needed.commands, environment, self._state.store.data.root
                )
                reconciler.orchestrator.secrets |= fetched
        self._announce(name, request.names)
        wait = WaitRequest(outcome.awaited, timeout=request.timeout) if request.wait else None
        return await self._conclude(replace(outcome, warnings=(*plan.warnings, *warnings)), wait)

    def _states(self, names: Sequence[str]) -> list[UnitState]:
        return self._stack.states_of(unit.id for unit in self.units(names))

    @contextmanager
    def _holding_back(self, ids: Collection[str]) -> Iterator[None]:
        self._reconciler.hooks.append(hook := _AboutToStop(ids))
        try:
            yield
        finally:
            self._reconciler.hooks.remove(hook)
            self._reconciler.recheck()

    def _is_stopping(self) -> bool:
        return all(each.target is Target.STOP for each in self._stack.units.values())

    def _agents_needed(self, names: Sequence[str]) -> set[str]:
        if not self._reconciler.fleet.agents:
            return set()
        planned = {key: each.unit for key, each in self._state.plan.units.items()}
        states = self._stack.units
        named = select(planned.values(), names)
        if not names:
            running = {unit_id for unit_id, each in states.items() if each.may_run}
            named = [u for u in named if u.autostart or u.schedule or u.id in running]
        units = with_dependencies(named, planned, Dependency.is_required)
        ran = (states[unit.id] for unit in units if unit.id in states)
        return {unit.agent for unit in units} | {each.host for each in ran if each.may_run}

    def _announce(self, operation: str, names: Sequence[str]) -> None:
        labels = [unit.label for unit in self.units(names)] if names else []
        self._reconciler.events.add("operation", {"operation": operation, "services": labels})
        self._reconciler.reconcile()

    async def _conclude(self, outcome: Outcome, wait: WaitRequest | None) -> Outcome:
        if wait and outcome.awaited:
            async for progress in self.progress(wait, with_rows=False):
                if (result := progress.verdict) and result.error:
                    raise error_from_json(result.error)
                warnings = outcome.warnings + (result.warnings if result else ())
                outcome = replace(outcome, services=progress.services, warnings=warnings)
        return outcome

    async def _awaited(self, request: WaitRequest) -> list[str]:
        _require_timeout(request.timeout)
        await self._reconciler.links[LOCAL_AGENT].require(_AGENT_START_SECONDS)
        self._state.refresh()
        states, changes = self._stack.units, self._reconciler.changes
        deadline = time.monotonic() + min(request.timeout, _START_GRACE_SECONDS)
        # The id of a removed unit stops meaning anything the moment that it has stopped.
        known = {unit.id for unit in self.units()}
        names = [name for name in request.names if name in known or not _UNIT_ID.fullmatch(name)]
        while True:
            generation = changes.generation
            units = self.units(names) if names or not request.names else []
            if request.until is Until.STOPPED:
                return [unit.id for unit in units]
            idle = [u for u in units if u.id not in states or self._is_idle(u.id)]
            wanted = [u.id for u in units if u.id in states and not self._is_idle(u.id)]
            if not idle if request.names else wanted:
                return (
                    wanted
                    if request.names
                    else wait_results.without_side_tasks(self._stack, wanted)
                )
            if time.monotonic() >= deadline:
                subject = f"{idle[0].label} is not" if request.names else "Nothing is"
                raise RuneyaError(f"{subject} running.", "Start it with: runeya up -d")
            await changes.after(generation, deadline - time.monotonic())

    async def _confirm_readiness(self, ids: list[str]) -> None:
        """Have agents look at what counts as ready, since they find a suspension when asked."""
        stack, links = self._stack, self._reconciler.links
        states = stack.states_of(ids)
        hosts = {e.host for e in states if (now := stack.current(e)) and now.ready and now.pid}
        await asyncio.gather(*(_measure(links[host]) for host in hosts if host in links))

    def _has_lost_its_files(self) -> bool:
        """Tell whether the stack's files are gone, as on a branch that has none."""
        if self._state.plan.units or not self._stack.units:
            return False
        return not (self._state.store.data.path / SERVICES).exists()

    def _is_idle(self, unit_id: str) -> bool:
        state = self._stack.units[unit_id]
        return state.target is Target.STOP and not (state.desired.problem or state.desired.removed)

    def _judge(self, request: WaitRequest, ids: list[str], out_of_time: bool) -> WaitResult | None:
        if request.until is Until.READY:
            result = wait_results.readiness(self._stack, ids)
            if out_of_time and not result:
                result = wait_results.timed_out(self._stack, ids, request.timeout)
            unsynced = self._state.plan.unsynced
            result = result and wait_results.with_sync_advice(self._stack, unsynced, result)
            return result and wait_results.with_kills(self._stack, ids, result)
        late = WaitResult(RuneyaError("Some services have not stopped yet.").to_json())
        return wait_results.all_stopped(self._stack, ids) or (late if out_of_time else None)

    def _changed(self, ids: list[str], heard: dict[str, object]) -> list[str]:
        """Leave out the started units whose agent has reported nothing new."""
        stack, changed = self._stack, []
        for key in ids:
            state, sign = stack.units.get(key), None
            if state and state.target is Target.RUN and state.host in stack.reachable:
                sign = stack.current(state) or Target.RUN
            if sign is None or heard.get(key) is not sign:
                changed.append(key)
            heard[key] = sign
        return changed

    def _rows_of(self, ids: list[str]) -> list[ServiceRow]:
        return self.rows([each.unit for each in self._stack.states_of(ids)])

    def _refuse_while_closing(self) -> None:
        if self._reconciler.going_down:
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
