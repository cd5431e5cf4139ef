"""What is remembered of each unit's latest run and its last good one, in run/runs.json."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ....core.errors import BadRequest
from ....core.paths import DataDir
from ....core.protocol.status import Cause, Health, ProcessStatus, Status
from ....core.protocol.wire import Wire

STABLE_MS = 30_000  # a run that goes wrong sooner was never good
_NOT_YET = "not healthy yet: "


@dataclass(frozen=True, slots=True)
class LaunchSummary(Wire):
    digest: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # by name, a keyed mark of the value
    key_id: str = ""  # marks compare only under one key


@dataclass(frozen=True, slots=True)
class Trouble(Wire):
    reason: str
    at: int
    ended: bool  # and otherwise its check fails
    spawned: bool = True
    exit_code: int | None = None
    signal: str | None = None
    check: str | None = None
    after_ready: bool = False
    memory_kills: int = 0  # by the kernel during this run, of any process


@dataclass(frozen=True, slots=True)
class Run(Wire):
    order: int
    started_at: int | None  # by its agent's clock
    began: int  # by ours
    first_seq: int
    recipe: LaunchSummary
    commit: str | None = None
    memory_kills: int | None = None  # the kernel's count when it began
    was_ready: bool = False
    spoiled: bool = False  # it went wrong soon after


@dataclass(frozen=True, slots=True)
class RunHistory(Wire):
    latest: Run
    good: Run | None = None  # one before the latest
    trouble: Trouble | None = None  # since it was last asked to start, unless it got over it

    @property
    def last_good(self) -> Run | None:
        latest = self.latest
        return latest if latest.was_ready and not (latest.spoiled and self.good) else self.good


def trouble_of(process: ProcessStatus, now: int) -> Trouble | None:
    reason, code = process.reason, process.exit_code
    over = process.status in (Status.FAILED, Status.BACKOFF, Status.COMPLETED)
    if over and not process.ready:
        check = None
        if process.cause is Cause.UNHEALTHY:
            check = reason.partition("(")[2].rpartition(")")[0]
        spawned = process.cause is not Cause.CANNOT_START
        return Trouble(reason, now, True, spawned, code if spawned else None, process.signal, check)
    failing = process.health is Health.UNHEALTHY or reason.startswith(_NOT_YET)
    if process.status is Status.RUNNING and failing:
        return Trouble(reason, now, False, check=reason.removeprefix(_NOT_YET))
    return None


def runs_path(data: DataDir) -> Path:
    return data.run / "runs.json"


def load_runs(data: DataDir) -> dict[str, RunHistory]:
    with suppress(OSError, ValueError, AttributeError, BadRequest):
        stored = json.loads(runs_path(data).read_bytes())
        return {unit_id: RunHistory.from_json(each) for unit_id, each in stored.items()}
    return {}
