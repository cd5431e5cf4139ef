"""What the keeper holds of a service, so that a new agent can carry on."""

from dataclasses import dataclass

from ...core.protocol.spec import ProcessSpec
from ...core.protocol.status import ProcessStatus, Status
from ...core.protocol.wire import Wire
from .lifecycle import Phase, State
from .restart_policy import signal_name

_STATUS = {phase: Status(phase) for phase in Phase if phase in set(Status)} | {
    Phase.SPAWNING: Status.WAITING,
    Phase.ENDING: Status.STOPPING,
}


@dataclass(frozen=True, slots=True)
class LaunchSpec(Wire):
    spec: ProcessSpec
    base: str | None  # the key of the environment that it inherits


@dataclass(frozen=True, slots=True)
class Record(Wire):
    """Where a service stands."""

    order: int = 0
    state: State = State()  # noqa: RUF009 - immutable
    run: int | None = None
    started_at: int | None = None
    spawned_at: int = 0  # just before the last attempt, so the run has seen all older saves
    first_seq: int = 0  # of the last start that was asked for
    run_seq: int = 0  # of this run
    settled: bool = False  # `state.pid` is the daemon for good

    def status(
        self, spec: ProcessSpec, reason: str, checked: bool, errors: int, dropped_lines: int
    ) -> ProcessStatus:
        """`reason` is the state's, with secrets masked."""
        state = self.state
        code = None if state.phase in (Phase.SPAWNING, Phase.RUNNING) else state.code
        killed = code is not None and code < 0
        return ProcessStatus(
            id=spec.id,
            name=spec.name,
            order=self.order,
            status=_STATUS[state.phase],
            health=state.health,
            ready=state.ready,
            reason=reason,
            cause=state.cause,
            pid=state.pid,
            exit_code=128 - code if code and killed else code,
            signal=signal_name(-code) if code and killed else None,
            started_at=self.started_at,
            restarts=state.restarts,
            crashes=state.crashes,
            checked=checked,
            first_seq=self.first_seq,
            errors=errors,
            dropped_lines=dropped_lines,
        )
