"""Skips a task whose inputs and command are those of its last run, if that succeeded."""

import asyncio
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from glob import iglob
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import BadRequest
from ...core.files import write_atomically
from ...core.paths import private_folder
from ...core.protocol.status import ServiceRow, Status
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ...core.protocol.wire import Wire
from ..state.applied import Target, UnitState
from ..state.events import Event
from ..state.models.service import Service
from .hooks import Hook
from .reconciler import Reconciler

if TYPE_CHECKING:
    from ...core.fswatch.globs import Selection

_SKIPPED = "skipped: its inputs and command are unchanged since it last succeeded"
_MOST_NAMED = 3


@dataclass(frozen=True, slots=True)
class Fingerprint(Wire):
    """What a run started from, and why it was needed."""

    command: str = ""
    files: dict[str, str] = field(default_factory=dict)
    reason: str = ""


def matching_files(cwd: str, globs: Sequence[str], state_folder: Path) -> Iterator[str]:
    """List the files that the globs select, as `watch` does."""
    from ...core.fswatch.globs import selections
    from ...core.fswatch.listing import Tree

    for place, selection in selections(cwd, globs).items():
        own = os.path.relpath(state_folder, place.root)
        tree = Tree(place.root, partial(_is_left_out, selection, own), place.ignoring)
        tree.scan()
        yield from (selection.name_of(p) for p, s in tree.entries.items() if not s.is_folder)


def read_inputs(cwd: str, globs: Sequence[str], state_folder: Path) -> tuple[dict[str, str], str]:
    """Give each input's hash, and the first glob that matches nothing."""
    excluded = [glob for glob in globs if glob.startswith("!")]
    files, idle = dict[str, str](), ""
    for glob in [glob for glob in globs if glob not in excluded] or ["**"]:
        names = list(matching_files(cwd, [glob, *excluded], state_folder))
        idle = idle or ("" if names else glob)
        files |= {name: _content_hash(Path(cwd, name)) for name in names if name not in files}
    return files, idle


def missing_output(cwd: str, globs: Sequence[str]) -> str | None:
    def exists(glob: str) -> bool:
        found = iglob(os.path.expanduser(glob), root_dir=cwd, recursive=True, include_hidden=True)
        # "dist/**" yields "dist/" even if that is missing.
        paths = (os.path.join(cwd, each) for each in found)
        return any(map(os.path.exists, paths)) or os.path.exists(os.path.join(cwd, glob))

    return next((glob for glob in globs if not exists(glob)), None)


def reason_to_run(last: Fingerprint | None, now: Fingerprint, succeeded: bool) -> str | None:
    if not last:
        return "it had not run yet"
    if not succeeded:
        return "its last run did not succeed"
    if last.command != now.command:
        return "its command changed"
    changed = sorted({name for name, _ in last.files.items() ^ now.files.items()})
    more = f" and {len(changed) - _MOST_NAMED} more" * (len(changed) > _MOST_NAMED)
    named = (name if name.isprintable() else ascii(name) for name in changed[:_MOST_NAMED])
    return f"{', '.join(named)}{more} changed" if changed else None


class TaskInputs(Hook):
    """It decides once a task's dependencies are met, since they may write its inputs."""

    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._data = reconciler.state.store.data
        self._due: asyncio.Queue[UnitState] = asyncio.Queue()
        self._checking: set[str] = set()
        self._cleared: set[str] = set()  # these run
        self._forced: set[str] = set()  # labels
        self._reasons: dict[str, str] = {}

    async def run(self) -> None:
        while state := await self._due.get():
            await self._decide(state)
            self._checking.discard(state.unit.id)
            self._reconciler.recheck()
            if state.target is not Target.START:
                self._cleared.discard(state.unit.id)

    async def before_start(self) -> list[str]:
        self._cleared.clear()
        warnings = []
        for planned in self._reconciler.state.plan.units.values():
            unit = planned.unit
            if not unit.needs and (service := self._service(unit)):  # or they may yet be written
                for glob in (glob for glob in service.inputs if not glob.startswith("!")):
                    found = matching_files(unit.cwd, [glob], self._data.path)
                    if not await asyncio.to_thread(any, found):
                        warnings.append(f"{unit.label} runs every time: {_no_match(glob, unit)}.")
        return warnings

    def on_event(self, event: Event) -> None:
        if event.type == "operation":
            named = set(event.payload["services"])
            by_hand = event.payload["operation"] in ("start", "restart")
            self._forced = self._forced | named if by_hand else self._forced - named

    def gate(self, unit: Unit) -> str | None:
        if unit.id in self._cleared or not self._service(unit):
            return None
        if unit.id not in self._checking:
            self._checking.add(unit.id)
            self._due.put_nowait(self._reconciler.stack_state.units[unit.id])
        return "checking its inputs"

    def annotate(self, row: ServiceRow) -> ServiceRow:
        state = self._reconciler.stack_state.units.get(row.id)
        if not (state and self._service(state.unit)):
            return row
        if state.target is Target.DONE:
            return replace(row, reason=_SKIPPED)
        if state.target is not Target.RUN or row.status is Status.UNKNOWN:
            return row
        if row.id not in self._reasons:
            self._reasons[row.id] = (self._last(state.unit) or Fingerprint()).reason
        reason = self._reasons[row.id]
        return replace(row, reason=f"{row.reason}; it ran because {reason}") if reason else row

    async def _decide(self, state: UnitState) -> None:
        unit, orchestrator = state.unit, self._reconciler.orchestrator
        service, planned = self._service(unit), self._reconciler.state.plan.units.get(unit.id)
        if not (service and planned):
            return None
        files, idle = await asyncio.to_thread(
            read_inputs, unit.cwd, service.inputs, self._data.path
        )
        missing = await asyncio.to_thread(missing_output, unit.cwd, service.outputs)
        if state.target is not Target.START:
            return None
        argv = json.dumps(planned.spec and planned.spec.argv)
        now = Fingerprint(hashlib.sha256(argv.encode()).hexdigest(), files)
        reason = (
            (idle and _no_match(idle, unit))
            or reason_to_run(self._last(unit), now, state.observed.succeeded)
            or (missing and f"its output {missing} was missing")
            or (unit.label in self._forced and "it was started by name")
        )
        self._forced.discard(unit.label)
        if not reason:
            return orchestrator.set_target(state, Target.DONE)
        # Saved first, so that no crash can pair the new fingerprint with the old success.
        state.observed.succeeded = False
        orchestrator.set_target(state, Target.START)
        self._reconciler.reconcile()
        with suppress(OSError):
            private_folder(self._path(unit).parent)
            write_atomically(self._path(unit), replace(now, reason=reason).dumps().encode())
        self._reasons[unit.id] = reason
        self._cleared.add(unit.id)
        return None

    def _service(self, unit: Unit) -> Service | None:
        stack = self._reconciler.state.stack if unit.skippable else None
        service = stack.find_service(unit.service_id) if stack else None
        return service if service and service.inputs and unit.agent == LOCAL_AGENT else None

    def _path(self, unit: Unit) -> Path:
        return self._data.run / "inputs" / hashlib.sha256(unit.id.encode()).hexdigest()[:32]

    def _last(self, unit: Unit) -> Fingerprint | None:
        with suppress(OSError, BadRequest):
            return Fingerprint.loads(self._path(unit).read_bytes())
        return None


def _is_left_out(selection: "Selection", own: str, path: str, is_folder: bool) -> bool:
    return path == own or not (selection.may_hold if is_folder else selection.selects)(path)


def _no_match(glob: str, unit: Unit) -> str:
    return f"'{glob}' matches no file in {unit.cwd}; correct it, or remove it from \"inputs\""


def _content_hash(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():  # a link may lead to a pipe
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
