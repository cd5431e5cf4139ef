"""Turns desired and observed state into one status row for each unit."""

import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from ...core.protocol.spec import Kind
from ...core.protocol.status import CONTAINER_LEFT, Health, ProcessStatus, ServiceRow, Status, Usage
from ...core.protocol.unit import Condition, Dependency, Unit
from ..state.applied import Action, Target, UnitState
from .cron_table import Slot
from .stack_state import StackState

_AWAITED = {
    Condition.READY: "be ready",
    Condition.STARTED: "start",
    Condition.EXITED: "exit",
    Condition.ORDER: "start",
}
_MOST_NAMED = 4


def known_units(states: Mapping[str, UnitState], planned: Mapping[str, Unit]) -> dict[str, Unit]:
    """List the planned units, then those only applied. A running unit is as it was applied."""
    units = dict(planned)
    for unit_id, state in states.items():
        if unit_id not in planned or state.is_wanted:
            units[unit_id] = state.unit
    return units


def row_of(
    stack: StackState,
    unit: Unit,
    digest: str | None,
    usage: Usage | None = None,
    silent: Collection[str] = (),
) -> ServiceRow:
    """`digest` is that of the files: empty if they no longer give a spec, None if unknown."""
    state = stack.units.get(unit.id)
    shown = (
        _status(stack, state, silent) if state else _without_process(Status.STOPPED, "not started")
    )
    slot = stack.cron_table.slots.get(unit.id) if state and state.desired.scheduled else None
    applied = state and (state.desired.scheduled or stack.is_active(state))
    alive = shown.pid is not None
    skew = stack.clock_offsets_ms.get(state.host, 0) if state else 0
    return ServiceRow(
        id=unit.id,
        name=unit.name,
        project=unit.project,
        agent=state.host if state and state.dispatched.number else unit.agent,
        status=shown.status,
        health=shown.health,
        ready=shown.ready,
        outdated=bool(state and applied and digest not in (None, state.desired.digest)),
        reason=_with_schedule(shown, slot) if slot else _without_schedule(shown, state),
        pid=shown.pid,
        exit_code=shown.exit_code,
        restarts=shown.restarts,
        ports=unit.ports,
        url=unit.url,
        label=unit.label,
        service_id=unit.service_id,
        kind=unit.kind,
        groups=unit.groups,
        depends_on=tuple(dependency.unit for dependency in unit.needs),
        signal=shown.signal,
        started_at=shown.started_at - skew if alive and shown.started_at else None,
        cpu=usage.cpu if usage and alive else None,
        memory=usage.memory if usage and alive else None,
        errors=shown.errors,
        dropped_lines=shown.dropped_lines,
        first_seq=shown.first_seq,
        schedule=unit.schedule,
        telemetry=unit.telemetry,
        next_run_at=int(slot.due * 1000) if slot and slot.due else None,
    )


def _without_schedule(shown: ProcessStatus, state: UnitState | None) -> str:
    off = (
        state
        and state.unit.schedule
        and not state.desired.scheduled
        and shown.status is Status.STOPPED
    )
    return "its schedule is off; run: runeya up -d" if off else shown.reason


def _with_schedule(shown: ProcessStatus, slot: Slot) -> str:
    parts = ["scheduled" if shown.status is Status.STOPPED else shown.reason]
    if slot.skipped:
        parts.append(f"skipped {slot.skipped} run{'s' * (slot.skipped > 1)}")
    if slot.due is None:
        return "; ".join([*parts, f"no date matches '{slot.expression}', so it never runs"])
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(slot.due)).removesuffix(":00")
    return "; ".join([*parts, f"next run at {when}"])


def _without_process(status: Status, reason: str) -> ProcessStatus:
    return ProcessStatus("", "", 0, status, reason=reason)


def _status(stack: StackState, state: UnitState, silent: Collection[str]) -> ProcessStatus:
    process = state.observed.process
    if state.host not in stack.reachable or state.host in silent:
        settled = state.dispatched.number == 0 or (
            state.target is Target.STOP and process and process.status.inactive
        )
        settled = settled or (state.target is not Target.RUN and stack.ended_offline(state))
        if not settled or state.target is Target.START:
            return _without_process(Status.UNKNOWN, _out_of_reach(stack, state))
    if state.target is Target.RUN:
        return stack.current(state) or _without_process(Status.WAITING, "starting")
    if process and not process.status.inactive:
        return _leaving(stack, state, process)
    if state.target is Target.START:
        return _without_process(Status.WAITING, _waiting_for(stack, state))
    if state.desired.problem:
        return _without_process(
            Status.FAILED,
            " ".join(filter(None, map(state.desired.problem.get, ("message", "fix")))),
        )
    if state.target is Target.DONE:
        done = _without_process(Status.COMPLETED, "succeeded earlier")
        return replace(done, ready=True, exit_code=0)
    if process and process.reason.startswith(CONTAINER_LEFT):
        return process
    if state.observed.lost:
        return _without_process(Status.STOPPED, "ended when the daemons died; run: runeya up -d")
    if (process and process.status is not Status.STOPPED) or (
        state.dispatched.number and not process
    ):
        return _without_process(Status.STOPPED, "stopped on request")
    if process and process.started_at is None and process.reason == "not started":
        return _without_process(Status.STOPPED, "stopped before it started")
    return process or _without_process(Status.STOPPED, "not started")


def _out_of_reach(stack: StackState, state: UnitState) -> str:
    reason = f"its agent, {state.host}, does not answer"
    if state.target is not Target.RUN:
        verb = "starts" if state.target is Target.START else "stops"
        verb = verb if state.host == state.unit.agent else "moves"
        reason += f"; it {verb} at the next contact"
    error = stack.link_errors.get(state.host)
    return f"{reason} ({error.message.rstrip('.')})" if error else reason


def _leaving(stack: StackState, state: UnitState, process: ProcessStatus) -> ProcessStatus:
    verb = "restarting" if state.target is Target.START else "stopping"
    if state.dispatched.action is Action.RUN and (dependent := stack.stopping_dependent(state)):
        verb = f"{verb} once {dependent.unit.label} has stopped"
    elif state.target is not Target.START:
        verb = "waiting for its processes to end"
    return replace(process, status=Status.STOPPING, ready=False, health=Health.NONE, reason=verb)


def _waiting_for(stack: StackState, state: UnitState) -> str:
    dependencies = list({each.unit: each for each in stack.unmet_dependencies(state)}.values())
    if not dependencies:
        other = stack.stopping_predecessor(state)
        held = f"waiting for {other.unit.label} to stop" if other else stack.gate_of(state)
        return held or "starting"
    parts = [_awaited(stack, dependency) for dependency in dependencies[:_MOST_NAMED]]
    more = f" and {len(dependencies) - _MOST_NAMED} more" if len(dependencies) > _MOST_NAMED else ""
    return f"waiting for {', '.join(parts)}{more}"


def _awaited(stack: StackState, dependency: Dependency) -> str:
    if not (state := stack.units.get(dependency.unit)):
        return "a service that was never started"
    process = stack.current(state)
    if state.desired.problem or (
        state.target is Target.RUN and process and process.status is Status.FAILED
    ):
        return f"{state.unit.label} (which has failed)"
    if not stack.is_active(state):
        return f"{state.unit.label} (which is not running)"
    if state.unit.kind is Kind.TASK and dependency.condition is Condition.READY:
        return f"{state.unit.label} to finish"
    return f"{state.unit.label} to {_AWAITED[dependency.condition]}"
