"""Wanted and actual state, told as one row for each unit."""

import time
from collections.abc import Collection, Mapping
from dataclasses import replace

from ...core.protocol.spec import Kind
from ...core.protocol.status import Health, ProcessStatus, ServiceRow, Status, Usage
from ...core.protocol.unit import Condition, Dependency, Unit
from .applied import DesiredState, Ordered, UnitState
from .cron_table import Slot
from .stack_state import StackState

_AWAITED = {Condition.READY: "be ready", Condition.STARTED: "start", Condition.EXITED: "exit"}
_MOST_NAMED = 4


def known_units(entries: Mapping[str, UnitState], planned: Mapping[str, Unit]) -> dict[str, Unit]:
    """What the files describe, then what is only applied. A running unit is as it was applied."""
    units = dict(planned)
    for unit_id, entry in entries.items():
        if (
            unit_id not in planned
            or entry.armed
            or entry.goal in (DesiredState.START, DesiredState.RUN)
        ):
            units[unit_id] = entry.unit
    return units


def row_of(
    stack_state: StackState,
    unit: Unit,
    digest: str | None,
    usage: Usage | None = None,
    silent: Collection[str] = (),
) -> ServiceRow:
    """`digest` is that of the files: empty if they no longer give a spec, None if unknown."""
    entry = stack_state.entries.get(unit.id)
    account = (
        _account(stack_state, entry, silent) if entry else _said(Status.STOPPED, "not started")
    )
    slot = stack_state.cron_table.slots.get(unit.id) if entry and entry.armed else None
    applied = entry and (entry.armed or stack_state.is_active(entry))
    alive = account.pid is not None
    skew = stack_state.clock_offsets_ms.get(entry.host, 0) if entry else 0
    return ServiceRow(
        id=unit.id,
        name=unit.name,
        project=unit.project,
        agent=entry.host if entry and entry.order else unit.agent,
        status=account.status,
        health=account.health,
        ready=account.ready,
        outdated=bool(entry and applied and digest not in (None, entry.digest)),
        reason=_with_schedule(account, slot) if slot else _unarmed(account, entry),
        pid=account.pid,
        exit_code=account.exit_code,
        restarts=account.restarts,
        ports=unit.ports,
        url=unit.url,
        label=unit.label,
        service_id=unit.service_id,
        kind=unit.kind,
        groups=unit.groups,
        depends_on=tuple(need.unit for need in unit.needs),
        signal=account.signal,
        started_at=account.started_at - skew if alive and account.started_at else None,
        cpu=usage.cpu if usage and alive else None,
        memory=usage.memory if usage and alive else None,
        errors=account.errors,
        dropped_lines=account.dropped_lines,
        first_seq=account.first_seq,
        schedule=unit.schedule,
        next_run_at=int(slot.due * 1000) if slot and slot.due else None,
    )


def _unarmed(account: ProcessStatus, entry: UnitState | None) -> str:
    off = entry and entry.unit.schedule and not entry.armed and account.status is Status.STOPPED
    return "its schedule is off; run: runeya up -d" if off else account.reason


def _with_schedule(account: ProcessStatus, slot: Slot) -> str:
    parts = ["scheduled" if account.status is Status.STOPPED else account.reason]
    if slot.skipped:
        parts.append(f"skipped {slot.skipped} run{'s' * (slot.skipped > 1)}")
    if slot.due is None:
        return "; ".join([*parts, f"no date matches '{slot.expression}', so it never runs"])
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(slot.due)).removesuffix(":00")
    return "; ".join([*parts, f"next run at {when}"])


def _said(status: Status, reason: str) -> ProcessStatus:
    return ProcessStatus("", "", 0, status, reason=reason)


def _account(stack_state: StackState, entry: UnitState, silent: Collection[str]) -> ProcessStatus:
    actual = stack_state.actual.get(entry.unit.id)
    if entry.host not in stack_state.reachable or entry.host in silent:
        settled = entry.order == 0 or (
            entry.goal is DesiredState.STOP and actual and actual.status.at_rest
        )
        settled = settled or (
            entry.goal is not DesiredState.RUN and stack_state.rests_unseen(entry)
        )
        if not settled or entry.goal is DesiredState.START:
            return _said(Status.UNKNOWN, _out_of_reach(stack_state, entry))
    if entry.goal is DesiredState.RUN:
        return stack_state.current(entry) or _said(Status.WAITING, "starting")
    if actual and not actual.status.at_rest:
        return _leaving(stack_state, entry, actual)
    if entry.goal is DesiredState.START:
        return _said(Status.WAITING, _waiting_for(stack_state, entry))
    if entry.problem:
        return _said(
            Status.FAILED, " ".join(filter(None, map(entry.problem.get, ("message", "fix"))))
        )
    if entry.goal is DesiredState.DONE:
        done = _said(Status.COMPLETED, "succeeded earlier")
        return replace(done, ready=True, exit_code=0)
    if entry.lost:
        return _said(Status.STOPPED, "ended when the daemons died; run: runeya up -d")
    if (actual and actual.status is not Status.STOPPED) or (entry.order and not actual):
        return _said(Status.STOPPED, "stopped on request")
    if actual and actual.started_at is None and actual.reason == "not started":
        return _said(Status.STOPPED, "stopped before it started")
    return actual or _said(Status.STOPPED, "not started")


def _out_of_reach(stack_state: StackState, entry: UnitState) -> str:
    reason = f"its agent, {entry.host}, does not answer"
    if entry.goal is not DesiredState.RUN:
        verb = "starts" if entry.goal is DesiredState.START else "stops"
        reason += f"; it {verb if entry.host == entry.unit.agent else 'moves'} at the next contact"
    trouble = stack_state.troubles.get(entry.host)
    return f"{reason} ({trouble.message.rstrip('.')})" if trouble else reason


def _leaving(stack_state: StackState, entry: UnitState, actual: ProcessStatus) -> ProcessStatus:
    verb = "restarting" if entry.goal is DesiredState.START else "stopping"
    if entry.ordered is Ordered.RUN and (dependent := stack_state.must_outlast(entry)):
        verb = f"{verb} once {dependent.unit.label} has stopped"
    elif entry.goal is not DesiredState.START:
        verb = "waiting for its processes to end"
    return replace(actual, status=Status.STOPPING, ready=False, health=Health.NONE, reason=verb)


def _waiting_for(stack_state: StackState, entry: UnitState) -> str:
    needs = list({need.unit: need for need in stack_state.unmet_needs(entry)}.values())
    if not needs:
        other = stack_state.in_the_way_of(entry)
        return (
            f"waiting for {other.unit.label} to stop"
            if other
            else stack_state.gate_of(entry) or "starting"
        )
    parts = [_awaited(stack_state, need) for need in needs[:_MOST_NAMED]]
    more = f" and {len(needs) - _MOST_NAMED} more" if len(needs) > _MOST_NAMED else ""
    return f"waiting for {', '.join(parts)}{more}"


def _awaited(stack_state: StackState, need: Dependency) -> str:
    if not (entry := stack_state.entries.get(need.unit)):
        return "a service that was never started"
    actual = stack_state.current(entry)
    if entry.problem or (
        entry.goal is DesiredState.RUN and actual and actual.status is Status.FAILED
    ):
        return f"{entry.unit.label} (which has failed)"
    if not stack_state.is_active(entry):
        return f"{entry.unit.label} (which is not running)"
    if entry.unit.kind is Kind.TASK and need.condition is Condition.READY:
        return f"{entry.unit.label} to finish"
    return f"{entry.unit.label} to {_AWAITED[need.condition]}"
