"""Whether a wait is over, and if it failed, whose fault that is."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from shlex import quote

from ...core.clock import describe_seconds
from ...core.errors import Conflict, RuneyaError, Unreachable, error_from_json
from ...core.protocol.operations import WaitResult
from ...core.protocol.spec import Kind
from ...core.protocol.status import Cause, Status
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ..state.applied import Target, UnitState
from .rows import row_of
from .stack_state import StackState

CRASHES_TO_GIVE_UP = 3


def readiness(stack: StackState, ids: Iterable[str]) -> WaitResult | None:
    """Give the result of a wait for readiness, or None if it goes on."""
    waiting, warnings = [], []
    for state in stack.states_of(ids):
        if state.desired.removed:  # on its way out, and then forgotten
            waiting += [state] * (state.host in stack.reachable)
        elif _only_finished(stack, state):
            warnings.append(
                f"{state.unit.label} exited with code 0 and is not running. "
                'If it is meant to finish, set its "kind" to "task".'
            )
        elif state.desired.problem or not _is_ready(stack, state):
            waiting.append(state)
        elif notice := stack.notices.get(state.unit.id):
            warnings.append(notice)
    for state in _with_blockers(stack, waiting):
        if error := _failure(stack, state):
            return WaitResult(error.to_json(), state.unit.id)
    return None if waiting else WaitResult(warnings=tuple(warnings))


def with_kills(stack: StackState, ids: Iterable[str], result: WaitResult) -> WaitResult:
    """Add a warning, once, for each unit that a restart had to kill."""
    killed = [stack.units[key].unit for key in ids if key in stack.kills and key in stack.units]
    said = (f"The previous run of {unit.label} was {stack.kills.pop(unit.id)}." for unit in killed)
    return replace(result, warnings=(*said, *result.warnings))


def sync_advice(unit: Unit) -> str:
    service = unit.label.removesuffix(unit.name) + unit.service
    return (
        f"Your files are not copied to '{unit.agent}'. If it needs them, run: "
        f"runeya agent place {quote(service)} {quote(unit.agent)} --sync"
    )


def with_sync_advice(stack: StackState, unsynced: Container[str], result: WaitResult) -> WaitResult:
    """Offer `sync` for a culprit that could not start, or ended early, without our files."""
    state = stack.units.get(result.culprit or "")
    process = state and stack.current(state)
    if not (result.error and state and process and state.unit.id in unsynced):
        return result
    lacks_a_file = "does not exist" in process.reason or "is no file" in process.reason
    if not (lacks_a_file or process.cause is Cause.CRASHED):
        return result
    fix = ". ".join(
        filter(None, ((result.error.get("fix") or "").rstrip("."), sync_advice(state.unit)))
    )
    return replace(result, error=result.error | {"fix": fix})


def without_side_tasks(stack: StackState, ids: list[str]) -> list[str]:
    """Leave out the tasks that `up` does not run, unless one that was asked for is under way."""

    def counts(state: UnitState) -> bool:
        unit = state.unit
        under_way = not unit.schedule and stack.is_active(state)
        return unit.kind is not Kind.TASK or unit.autostart or under_way

    return [key for key in ids if counts(stack.units[key])] or ids


def all_stopped(stack: StackState, ids: Iterable[str]) -> WaitResult | None:
    states, going = stack.states_of(ids), []
    for state in states:
        if state.target is Target.STOP and not stack.is_down(state):
            if state.host in (LOCAL_AGENT, *stack.reachable, *stack.dialing):
                return None
            going.append(state)
    if going:
        names = ", ".join(state.unit.label for state in going)
        hosts = dict.fromkeys(state.host for state in going)
        why = "".join(f" {stack.link_errors[h].message}" for h in hosts if h in stack.link_errors)
        error = Unreachable(
            f"Could not reach the agent of {names} ({', '.join(hosts)}), "
            f"so {'they' if going[1:] else 'it'} may still run.{why}",
            "The stop is finished at the next contact. Once it is back, run this command again.",
        )
        return WaitResult(error.to_json(), going[0].unit.id)
    for state in states:
        if stack.is_active(state):
            name = state.unit.label
            overtaken = Conflict(
                f"{name} was started again by another command.", f"Run: runeya stop {quote(name)}"
            )
            return WaitResult(overtaken.to_json(), state.unit.id)
    return WaitResult()


def timed_out(stack: StackState, ids: Sequence[str], seconds: float) -> WaitResult:
    """Blame a unit that is late by itself, not one that waits for it."""
    states = stack.states_of(ids)
    late = [e for e in states if not (_is_ready(stack, e) or _only_finished(stack, e))]
    roots = [state for state in _with_blockers(stack, late) if not _blockers(stack, state)]
    if not (culprit := next(iter(roots or late), None)):
        return WaitResult()
    others = f" (nor were {len(late) - 1} more)" if len(late) > 1 else ""
    fault = "had not stopped" if culprit.desired.removed else "was not ready"
    row = row_of(stack, culprit.unit, None)
    reason = (row.ready and stack.ready_gate_of(culprit)) or row.reason
    error = RuneyaError(
        f"{culprit.unit.label} {fault} after {describe_seconds(seconds)}{others}: {reason}",
        "It carries on. If it only needs longer, raise --timeout.",
    )
    return WaitResult(error.to_json(), culprit.unit.id)


def _is_ready(stack: StackState, state: UnitState) -> bool:
    process = stack.current(state)
    if state.target is Target.RUN and process and process.ready:
        return not stack.ready_gate_of(state)
    return state.target is Target.DONE


def _only_finished(stack: StackState, state: UnitState) -> bool:
    """Tell whether it is a script that ran through, with no health check and no fork."""
    process = stack.current(state)
    if (
        not process
        or state.target is not Target.RUN
        or state.unit.kind is Kind.TASK
        or state.desired.problem
    ):
        return False
    return (
        process.status is Status.COMPLETED
        and process.cause is Cause.FINISHED
        and not process.checked
    )


def _blockers(stack: StackState, state: UnitState) -> list[UnitState]:
    dependencies = stack.unmet_dependencies(state) if state.target is Target.START else ()
    found = stack.states_of(each.unit for each in dependencies)
    other = stack.stopping_predecessor(state) if state.target is Target.START else None
    return [*found, other] if other and other.desired.removed else found


def _with_blockers(stack: StackState, states: list[UnitState]) -> Iterator[UnitState]:
    todo, seen = states[::-1], {state.unit.id for state in states}
    while todo:
        yield (state := todo.pop())
        for blocker in _blockers(stack, state):
            if blocker.unit.id not in seen:
                seen.add(blocker.unit.id)
                todo.append(blocker)


def _failure(stack: StackState, state: UnitState) -> RuneyaError | None:
    name, process = state.unit.label, stack.current(state)
    if state.desired.problem:
        problem = error_from_json(state.desired.problem)
        return type(problem)(f"{name} can't start: {problem.message}", problem.fix)
    required = (each.unit for each in state.unit.needs if each.is_required())
    if state.target is Target.START and any(each not in stack.units for each in required):
        return RuneyaError(
            f"{name} waits for a new dependency that was never started.",
            f"Run: runeya start {quote(name)}",
        )
    if state.target in (Target.START, Target.RUN) and (error := stack.link_errors.get(state.host)):
        return _out_of_reach(state, error)
    if state.desired.removed or state.target in (Target.START, Target.DONE):
        return None
    if state.target is Target.STOP:
        return RuneyaError(f"{name} is stopped.", f"Run: runeya start {quote(name)}")
    if not process or process.ready or process.status in (Status.WAITING, Status.RUNNING):
        return None
    if process.cause is Cause.CANNOT_START and process.status in (Status.FAILED, Status.BACKOFF):
        return RuneyaError(f"{name} can't start: {process.reason}")
    again = f"Fix it, then run: runeya restart {quote(name)}"
    if process.status is Status.FAILED:
        return RuneyaError(f"{name} failed: it {process.reason}", again)
    if process.status is Status.COMPLETED:
        fix = 'If it is meant to finish, set its "kind" to "task".'
        forked = process.cause is Cause.FORKED_AWAY
        return RuneyaError(f"{name} is not running: it {process.reason}", None if forked else fix)
    if process.crashes >= CRASHES_TO_GIVE_UP and process.status is Status.BACKOFF:
        return RuneyaError(
            f"{name} ended {process.crashes} times in a row: it {process.reason}", again
        )
    return None


def _out_of_reach(state: UnitState, error: RuneyaError) -> Unreachable:
    name, host = state.unit.label, state.host
    if host != state.unit.agent:
        return Unreachable(
            f"{name} can't move to {state.unit.agent}: it may still run on the agent '{host}', "
            f"which is out of reach. {error.message}",
            "It moves at the next contact. If that agent is gone for good, run: "
            f"runeya agent rm {quote(host)} --force",
        )
    instead = "" if state.may_run else f" To run it here: runeya agent place {quote(name)} local"
    return Unreachable(
        f"{name} needs the agent '{host}', which is out of reach. {error.message}",
        f"{(error.fix or 'It carries on at the next contact').rstrip('.')}.{instead}",
    )
