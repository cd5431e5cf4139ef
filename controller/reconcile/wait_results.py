"""Whether a wait is over, and if it failed, whose fault that is."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from shlex import quote

from ...core.clock import describe_seconds
from ...core.errors import Conflict, RuneyaError, Unreachable, error_from_json
from ...core.protocol.operations import WaitResult
from ...core.protocol.spec import Kind
from ...core.protocol.status import Cause, Status
from ...core.protocol.unit import LOCAL_AGENT
from .applied import DesiredState, UnitState
from .rows import row_of
from .stack_state import StackState

CRASHES_TO_GIVE_UP = 3


def readiness(stack_state: StackState, ids: Iterable[str]) -> WaitResult | None:
    """None while there is still hope and something to wait for."""
    waiting, warnings = [], []
    for entry in filter(None, map(stack_state.entries.get, ids)):
        if entry.removed:  # on its way out, and then off the stack state
            waiting += [entry] * (entry.host in stack_state.reachable)
        elif _only_finished(stack_state, entry):
            warnings.append(
                f"{entry.unit.label} exited with code 0 and is not running. "
                'If it is meant to finish, set its "kind" to "task".'
            )
        elif entry.problem or not _is_ready(stack_state, entry):
            waiting.append(entry)
    for entry in _with_blockers(stack_state, waiting):
        if error := _failure(stack_state, entry):
            return WaitResult(error.to_json(), entry.unit.id)
    return None if waiting else WaitResult(warnings=tuple(warnings))


def with_kills(stack_state: StackState, ids: Iterable[str], verdict: WaitResult) -> WaitResult:
    """Add a warning, once, for each unit that a restart had to kill."""
    killed = [
        stack_state.entries[key].unit
        for key in ids
        if key in stack_state.kills and key in stack_state.entries
    ]
    said = (
        f"The previous run of {unit.label} was {stack_state.kills.pop(unit.id)}." for unit in killed
    )
    return replace(verdict, warnings=(*said, *verdict.warnings))


def without_side_tasks(stack_state: StackState, ids: list[str]) -> list[str]:
    """Leave out the tasks that `up` does not run, unless one that was asked for is under way."""

    def counts(entry: UnitState) -> bool:
        unit = entry.unit
        under_way = not unit.schedule and stack_state.is_active(entry)
        return unit.kind is not Kind.TASK or unit.autostart or under_way

    return [key for key in ids if counts(stack_state.entries[key])] or ids


def stillness(stack_state: StackState, ids: Iterable[str]) -> WaitResult | None:
    entries = list(filter(None, map(stack_state.entries.get, ids)))
    going = [
        entry
        for entry in entries
        if entry.goal is DesiredState.STOP and not stack_state.is_down(entry)
    ]
    if {entry.host for entry in going} & {
        LOCAL_AGENT,
        *stack_state.reachable,
        *stack_state.dialing,
    }:
        return None
    if going:
        names = ", ".join(entry.unit.label for entry in going)
        hosts = dict.fromkeys(entry.host for entry in going)
        why = "".join(
            f" {stack_state.troubles[h].message}" for h in hosts if h in stack_state.troubles
        )
        error = Unreachable(
            f"Could not reach the agent of {names} ({', '.join(hosts)}), "
            f"so {'they' if going[1:] else 'it'} may still run.{why}",
            "The stop is finished at the next contact. Once it is back, run this command again.",
        )
        return WaitResult(error.to_json(), going[0].unit.id)
    for entry in entries:
        if stack_state.is_active(entry):
            name = entry.unit.label
            overtaken = Conflict(
                f"{name} was started again by another command.",
                f"Run: runeya stop {quote(name)}",
            )
            return WaitResult(overtaken.to_json(), entry.unit.id)
    return WaitResult()


def timed_out(stack_state: StackState, ids: Sequence[str], seconds: float) -> WaitResult:
    """Blames a unit that is late by itself, not one that waits for it."""
    entries = filter(None, map(stack_state.entries.get, ids))
    late = [e for e in entries if not (_is_ready(stack_state, e) or _only_finished(stack_state, e))]
    roots = [
        entry for entry in _with_blockers(stack_state, late) if not _blockers(stack_state, entry)
    ]
    if not (culprit := next(iter(roots or late), None)):
        return WaitResult()
    others = f" (nor were {len(late) - 1} more)" if len(late) > 1 else ""
    fault = "had not stopped" if culprit.removed else "was not ready"
    error = RuneyaError(
        f"{culprit.unit.label} {fault} after {describe_seconds(seconds)}{others}: "
        f"{row_of(stack_state, culprit.unit, None).reason}",
        "It carries on. If it only needs longer, raise --timeout.",
    )
    return WaitResult(error.to_json(), culprit.unit.id)


def _is_ready(stack_state: StackState, entry: UnitState) -> bool:
    actual = stack_state.current(entry)
    return entry.goal is DesiredState.DONE or (
        entry.goal is DesiredState.RUN and bool(actual and actual.ready)
    )


def _only_finished(stack_state: StackState, entry: UnitState) -> bool:
    """A script that ran through is no failure, unless it promised to serve or tried to fork."""
    actual = stack_state.current(entry)
    if (
        not actual
        or entry.goal is not DesiredState.RUN
        or entry.unit.kind is Kind.TASK
        or entry.problem
    ):
        return False
    return (
        actual.status is Status.COMPLETED and actual.cause is Cause.FINISHED and not actual.checked
    )


def _blockers(stack_state: StackState, entry: UnitState) -> list[UnitState]:
    needs = stack_state.unmet_needs(entry) if entry.goal is DesiredState.START else ()
    found = [stack_state.entries[need.unit] for need in needs if need.unit in stack_state.entries]
    other = stack_state.in_the_way_of(entry) if entry.goal is DesiredState.START else None
    return [*found, other] if other and other.removed else found


def _with_blockers(stack_state: StackState, entries: list[UnitState]) -> Iterator[UnitState]:
    todo, seen = entries[::-1], {entry.unit.id for entry in entries}
    while todo:
        yield (entry := todo.pop())
        for blocker in _blockers(stack_state, entry):
            if blocker.unit.id not in seen:
                seen.add(blocker.unit.id)
                todo.append(blocker)


def _failure(stack_state: StackState, entry: UnitState) -> RuneyaError | None:
    name, actual = entry.unit.label, stack_state.current(entry)
    if entry.problem:
        problem = error_from_json(entry.problem)
        return type(problem)(f"{name} can't start: {problem.message}", problem.fix)
    if entry.goal is DesiredState.START and any(
        n.unit not in stack_state.entries for n in entry.unit.needs
    ):
        return RuneyaError(
            f"{name} waits for a new dependency that was never started.",
            f"Run: runeya start {quote(name)}",
        )
    if entry.goal in (DesiredState.START, DesiredState.RUN) and (
        trouble := stack_state.troubles.get(entry.host)
    ):
        return _out_of_reach(entry, trouble)
    if entry.removed or entry.goal in (DesiredState.START, DesiredState.DONE):
        return None
    if entry.goal is DesiredState.STOP:
        return RuneyaError(f"{name} is stopped.", f"Run: runeya start {quote(name)}")
    if not actual or actual.ready or actual.status in (Status.WAITING, Status.RUNNING):
        return None
    if actual.cause is Cause.CANNOT_START and actual.status in (Status.FAILED, Status.BACKOFF):
        return RuneyaError(f"{name} can't start: {actual.reason}")
    again = f"Fix it, then run: runeya restart {quote(name)}"
    if actual.status is Status.FAILED:
        return RuneyaError(f"{name} failed: it {actual.reason}", again)
    if actual.status is Status.COMPLETED:
        fix = 'If it is meant to finish, set its "kind" to "task".'
        forked = actual.cause is Cause.FORKED_AWAY
        return RuneyaError(f"{name} is not running: it {actual.reason}", None if forked else fix)
    if actual.crashes >= CRASHES_TO_GIVE_UP and actual.status is Status.BACKOFF:
        return RuneyaError(
            f"{name} ended {actual.crashes} times in a row: it {actual.reason}", again
        )
    return None


def _out_of_reach(entry: UnitState, trouble: RuneyaError) -> Unreachable:
    name, host = entry.unit.label, entry.host
    if host != entry.unit.agent:
        return Unreachable(
            f"{name} can't move to {entry.unit.agent}: it may still run on the agent '{host}', "
            f"which is out of reach. {trouble.message}",
            "It moves at the next contact. If that agent is gone for good, run: "
            f"runeya agent rm {quote(host)} --force",
        )
    instead = "" if entry.may_run else f" To run it here: runeya agent place {quote(name)} local"
    return Unreachable(
        f"{name} needs the agent '{host}', which is out of reach. {trouble.message}",
        f"{(trouble.fix or 'It carries on at the next contact').rstrip('.')}.{instead}",
    )
