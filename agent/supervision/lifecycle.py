"""A service's lifecycle as a pure function: (spec, state, event, now) -> (state, effects).

It reads no clock and touches no process. docs/internals/architecture.md draws it.
"""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from shlex import quote

from ...core.clock import describe_seconds
from ...core.logs.levels import Level
from ...core.protocol.spec import Kind, ProcessSpec
from ...core.protocol.status import KILLED_LATE, Cause, Health
from ...core.protocol.wire import Wire
from . import restart_policy
from .restart_policy import Ending

# On SIGTERM these wait for their clients or their jobs, or reload.
_WANTED_SIGNALS = {
    "postgres": "SIGINT",
    "postmaster": "SIGINT",
    "uwsgi": "SIGINT",
    "celery": "SIGQUIT",
}


class Phase(StrEnum):
    STOPPED = "stopped"
    SPAWNING = "spawning"
    RUNNING = "running"
    ENDING = "ending"
    BACKOFF = "backoff"
    COMPLETED = "completed"
    FAILED = "failed"


class Then(StrEnum):
    """What follows once the tree is gone."""

    REST = "rest"
    START = "start"
    JUDGE = "judge"


@dataclass(frozen=True, slots=True)
class State(Wire):
    phase: Phase = Phase.STOPPED
    health: Health = Health.NONE
    ready: bool = False
    reason: str = "not started"
    cause: Cause = Cause.ASKED
    pid: int | None = None
    code: int | None = None  # of the last run; negative for a signal
    restarts: int = 0
    crashes: int = 0  # in a row
    failed_checks: int = 0  # in a row
    since: float = 0  # when it was spawned
    wake_at: float | None = None  # when `Tick` is due
    forked: bool = False  # a daemon whose command has exited
    then: Then = Then.REST
    ending: Ending | None = None
    killing: bool = False
    change: str | None = None  # the save that this run follows


# Events


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Stop:
    kill: bool = False


@dataclass(frozen=True)
class Changed:
    what: str  # such as "app.py changed"


@dataclass(frozen=True)
class Preparing:
    what: str  # such as "pulling postgres:17"


@dataclass(frozen=True)
class Spawned:
    pid: int | None  # a container may have none on this machine
    container: str = ""


@dataclass(frozen=True)
class SpawnFailed:
    problem: str


@dataclass(frozen=True)
class Forked:
    pid: int


@dataclass(frozen=True)
class Exited:
    code: int | None
    story: str | None = None  # in place of the exit code


@dataclass(frozen=True)
class Checked:
    passed: bool
    answer: str


@dataclass(frozen=True)
class Tick:
    pass


@dataclass(frozen=True)
class Gone:
    """The whole tree has ended and its output is stored."""

    code: int | None = None
    leftovers: int = 0
    timed_out: bool = False
    problem: str = ""  # why it is not known to have ended


Event = (
    Start
    | Stop
    | Changed
    | Preparing
    | Spawned
    | SpawnFailed
    | Forked
    | Exited
    | Checked
    | Tick
    | Gone
)

# Effects


@dataclass(frozen=True)
class Spawn:
    pass


@dataclass(frozen=True)
class Watch:
    """Wait for the exit, and run the health check."""


@dataclass(frozen=True)
class EndTree:
    kill: bool = False


@dataclass(frozen=True)
class Log:
    text: str
    level: Level | None = None


Effect = Spawn | Watch | EndTree | Log
Step = tuple[State, list[Effect]]

_ALIVE = (Phase.SPAWNING, Phase.RUNNING)


def step(spec: ProcessSpec, state: State, event: Event, now: float) -> Step:
    match state.phase, event:
        case phase, Start() if phase in _ALIVE:
            return _ending(state, Then.START, "restarting"), [EndTree()]
        case Phase.ENDING, Start():
            return _ending(state, Then.START, "restarting"), []
        case _, Start():
            return State(Phase.SPAWNING, reason="starting"), [Spawn()]

        case Phase.STOPPED, Changed():
            return state, []
        case Phase.ENDING, Changed() if state.then is Then.REST:
            return state, []
        case _, Changed(what):
            started, effects = step(spec, state, Start(), now)
            reason = f"restarting: {what}"
            return replace(started, reason=reason, change=what), [Log(reason), *effects]

        case phase, Stop(kill) if phase in _ALIVE:
            return replace(_ending(state, Then.REST, "stopping"), killing=kill), [EndTree(kill)]
        case Phase.ENDING, Stop(kill):
            stopping = replace(_ending(state, Then.REST, "stopping"), killing=kill or state.killing)
            return stopping, [EndTree(kill=True)] if kill and not state.killing else []
        case Phase.BACKOFF, Stop():
            return _stopped(state, "stopped on request"), [Log("stopped")]
        case Phase.COMPLETED | Phase.FAILED, Stop():
            return _stopped(state, f"stopped; before that: {state.reason}"), []

        case Phase.SPAWNING, Preparing(what):
            return replace(state, reason=what), []
        case Phase.SPAWNING, Spawned(pid, container):
            started = f"container {container}" if container else f"pid {pid}"
            return _running(spec, state, pid, now), [Log(f"started ({started})"), Watch()]
        case Phase.SPAWNING, SpawnFailed(problem):
            return _judge(spec, state, Ending(Cause.CANNOT_START, problem), now)

        case Phase.RUNNING, Forked(pid):
            return replace(state, pid=pid, forked=True), [Log(f"went on as a daemon (pid {pid})")]
        case Phase.RUNNING, Tick() if state.wake_at is not None:
            return replace(state, ready=True, wake_at=None, reason=_again("up", state)), []
        case Phase.RUNNING, Checked(True, answer) if state.health is not Health.HEALTHY:
            reason = _again(answer, state)
            healthy = replace(state, health=Health.HEALTHY, ready=True, reason=reason)
            return replace(healthy, failed_checks=0), [Log(f"healthy: {answer}")]
        case Phase.RUNNING, Checked(True):
            return replace(state, failed_checks=0), []
        case Phase.RUNNING, Checked(False, answer):
            return _check_failed(spec, state, answer, now)
        case Phase.RUNNING, Exited(code, story):
            ending = restart_policy.describe_exit(code, story, now - state.since)
            return replace(_judging(state, ending), code=code), [EndTree()]

        case Phase.ENDING, Gone() as gone:
            return _gone(spec, state, gone, now)
        case Phase.BACKOFF, Tick():
            again = replace(state, phase=Phase.SPAWNING, cause=Cause.RETRIED, wake_at=None)
            return replace(again, restarts=state.restarts + 1, reason="restarting"), [Spawn()]
    return state, []  # news about a run that has ended, or a stop of what is stopped


def resume(state: State) -> list[Effect]:
    """What an agent that inherits `state` must take up again."""
    unfinished: dict[Phase, list[Effect]] = {
        Phase.SPAWNING: [Spawn()],
        Phase.RUNNING: [Watch()],
        Phase.ENDING: [EndTree(state.killing)],
    }
    return unfinished.get(state.phase, [])


def _running(spec: ProcessSpec, state: State, pid: int | None, now: float) -> State:
    running = replace(state, phase=Phase.RUNNING, pid=pid, code=None, since=now, failed_checks=0)
    if spec.kind is Kind.TASK:
        return replace(running, reason=_saved("running to completion", state))
    if spec.check:
        reason = _saved("waiting for its health check", state)
        return replace(running, health=Health.STARTING, reason=reason)
    delay = spec.ready_after_ms / 1000
    reason = f"ready once it has stayed up for {describe_seconds(delay)}"
    return replace(running, wake_at=now + delay, reason=_saved(reason, state))


def _saved(reason: str, state: State) -> str:
    return f"{reason}; restarted after {state.change}" if state.change else reason


def _again(reason: str, state: State) -> str:
    if not state.ending or state.ending.cause is Cause.CANNOT_START:
        return _saved(reason, state)
    return f"{reason}; restarted after it {state.ending.story}"


def _check_failed(spec: ProcessSpec, state: State, answer: str, now: float) -> Step:
    if state.health is Health.STARTING or not spec.check:
        return replace(state, reason=_saved(f"not healthy yet: {answer}", state)), []
    state = replace(state, failed_checks=state.failed_checks + 1)
    if state.failed_checks < spec.check.retries:
        return state, []
    news: list[Effect] = [Log(f"unhealthy: {answer}", Level.WARN)]
    if state.health is Health.UNHEALTHY:
        news = []
    elif spec.check.restart:
        ending = Ending(Cause.UNHEALTHY, f"became unhealthy ({answer})", now - state.since)
        return replace(_judging(state, ending), health=Health.UNHEALTHY), [*news, EndTree()]
    return replace(state, health=Health.UNHEALTHY, ready=False, reason=answer), news


def _ending(state: State, then: Then, reason: str) -> State:
    idle = {"ready": False, "health": Health.NONE, "wake_at": None, "change": None}
    return replace(state, phase=Phase.ENDING, then=then, reason=reason, cause=Cause.ASKED, **idle)


def _judging(state: State, ending: Ending) -> State:
    judging = _ending(state, Then.JUDGE, f"{ending.story}; ending the rest of its tree")
    return replace(judging, ending=ending, cause=ending.cause, change=state.change)


def _stopped(state: State, reason: str) -> State:
    return State(reason=reason, code=state.code, restarts=state.restarts)


def _signal_advice(spec: ProcessSpec) -> str:
    """Name the signal that a known program wants, if it was sent another."""
    for program in (word.rpartition("/")[2] for part in spec.argv for word in part.split()):
        if (wanted := _WANTED_SIGNALS.get(program)) and wanted != spec.stop.signal:
            fix = f"runeya service set {quote(re.sub(r'[.][0-9]+$', '', spec.name))}"
            return f"; {program} stops on {wanted}, so run: {fix} stopSignal={wanted}"
    return "; if it wants another signal, set stopSignal"


def _gone(spec: ProcessSpec, state: State, gone: Gone, now: float) -> Step:
    state = replace(state, code=gone.code)
    if gone.problem and state.then is not Then.START:
        failed = State(Phase.FAILED, reason=gone.problem, cause=Cause.CRASHED)
        return replace(failed, restarts=state.restarts), [Log(gone.problem, Level.ERROR)]
    if state.then is Then.JUDGE and state.ending:
        return _judge(spec, state, restart_policy.with_leftovers(state.ending, gone.leftovers), now)
    said, reason = Log("stopped"), "stopped on request"
    if gone.timed_out:
        grace = describe_seconds(spec.stop.timeout_ms / 1000)
        reason = f"{KILLED_LATE} {grace}{_signal_advice(spec)}"
        said = Log(reason, Level.WARN)
    if state.then is Then.START:
        reason = state.reason if state.change else "starting"
        return State(Phase.SPAWNING, reason=reason, change=state.change), [said, Spawn()]
    return _stopped(state, reason), [said]


def _judge(spec: ProcessSpec, state: State, ending: Ending, now: float) -> Step:
    verdict = restart_policy.judge(spec, ending, state.crashes)
    judged = State(
        Phase.COMPLETED if ending.clean else Phase.FAILED,
        ready=ending.clean and spec.kind is Kind.TASK,
        reason=verdict.reason if verdict.delay is not None else _saved(verdict.reason, state),
        cause=ending.cause,
        code=state.code,
        restarts=state.restarts,
        crashes=verdict.crashes,
        ending=ending,
    )
    if verdict.delay is not None:
        judged = replace(judged, phase=Phase.BACKOFF, ready=False, wake_at=now + verdict.delay)
    return judged, [Log(verdict.reason, None if ending.clean else Level.ERROR)]
