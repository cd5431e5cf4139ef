"""Watches the stack state, and remembers how each unit's runs were started and how they went."""

import asyncio
import json
import logging
import re
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ....core.clock import epoch_ms
from ....core.files import write_atomically
from ....core.protocol.status import Cause, ProcessStatus, Status
from ....core.protocol.unit import LOCAL_AGENT
from ....core.removal import wait_out_removal
from ...reconcile.hooks import Hook
from ...reconcile.reconciler import Reconciler
from ...state.applied import UnitState
from ...state.checkouts.git import commit_of
from ...state.events import Event
from .launch_specs import summarise_launch
from .runs import STABLE_MS, LaunchSummary, Run, RunHistory, load_runs, runs_path, trouble_of

_log = logging.getLogger(__name__)
_PAUSE_SECONDS = 0.25
_REST_FACTOR = 50  # however large the stack, it takes a fiftieth of our time at most
_UNDER_WAY = (Status.WAITING, Status.STOPPING, Status.STOPPED)


class RunJournal(Hook):
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._has_saved = False
        self._data = reconciler.state.store.data
        self._memories = load_runs(self._data)
        self._seen: dict[str, ProcessStatus] = {}
        self._encoded: dict[str, tuple[RunHistory, str]] = {}
        self._unsaved = False
        # Asked once for all the units of one start.
        self._commit_of, self._memory_kills = cache(commit_of), cache(memory_kills)

    def memories(self) -> dict[str, RunHistory]:
        self._catch_up()
        return dict(self._memories)

    async def run(self) -> None:
        changes = self._reconciler.changes
        while True:
            if self._has_saved:
                await wait_out_removal(runs_path(self._data))
            generation, worked = changes.generation, time.thread_time()
            self.save()
            await asyncio.sleep(max(_PAUSE_SECONDS, (time.thread_time() - worked) * _REST_FACTOR))
            self._forget_context()
            await changes.after(generation, 3600)

    def save(self) -> None:
        self._catch_up()
        if not self._unsaved or not self._data.path.is_dir():
            return
        known = self._reconciler.stack_state.units.keys() | self._reconciler.state.plan.units.keys()
        for key, memory in self._memories.items():
            if key not in self._encoded or self._encoded[key][0] is not memory:
                self._encoded[key] = memory, f"{json.dumps(key)}:{memory.dumps()}"
        text = ",".join(each for key, (_, each) in self._encoded.items() if key in known)
        try:
            self._has_saved = True
            self._data.run.mkdir(mode=0o700, exist_ok=True)
            write_atomically(runs_path(self._data), f"{{{text}}}".encode(), sync=False)
        except OSError as error:
            _log.warning("Can't save how the runs went: %s", error)
        self._unsaved = False

    def on_event(self, event: Event) -> None:
        if event.type == "operation":  # the last moment at which the old runs can be seen
            self._catch_up()
            self._forget_context()
        elif unit_state := self._reconciler.stack_state.units.get(event.payload.get("id", "")):
            self._observe(unit_state)

    def _forget_context(self) -> None:
        self._commit_of.cache_clear()
        self._memory_kills.cache_clear()

    def _catch_up(self) -> None:
        for unit_state in self._reconciler.stack_state.units.values():
            self._observe(unit_state)

    def _observe(self, unit_state: UnitState) -> None:
        key = unit_state.unit.id
        process = unit_state.observed.process
        if not process or process is self._seen.get(key) or process.status in _UNDER_WAY:
            return
        self._seen[key] = process
        before = memory = self._memories.get(key)
        if not memory or not _is_of(memory.latest, process):
            retried = memory and memory.latest.order == process.order and process.restarts
            trouble = memory.trouble if memory and retried else None
            memory = RunHistory(
                self._begin(unit_state, process), memory and memory.last_good, trouble
            )
        if (memory := _updated(memory, process)) != before:
            self._memories[key], self._unsaved = memory, True

    def _begin(self, unit_state: UnitState, process: ProcessStatus) -> Run:
        state, local = self._reconciler.state, unit_state.host == LOCAL_AGENT
        planned, earlier = state.plan.units.get(process.id), self._memories.get(process.id)
        recipe = LaunchSummary()  # the files may have changed again already
        if earlier and earlier.latest.order == process.order:
            recipe = earlier.latest.recipe
        elif planned and planned.digest == unit_state.desired.digest:
            recipe = summarise_launch(planned, state.plan.environment, state.masker.mask_text)
        return Run(
            order=process.order,
            started_at=process.started_at,
            began=epoch_ms(),
            first_seq=process.first_seq,
            recipe=recipe,
            commit=self._commit_of(Path(unit_state.unit.cwd))
            if local and unit_state.unit.cwd
            else None,
            memory_kills=self._memory_kills() if local else None,
        )


def memory_kills() -> int | None:
    """How many processes the kernel has killed for want of memory since it booted."""
    with suppress(OSError):
        if found := re.search(rb"^oom_kill (\d+)", Path("/proc/vmstat").read_bytes(), re.MULTILINE):
            return int(found[1])
    return None


def _is_of(run: Run, process: ProcessStatus) -> bool:
    same_start = (run.order, run.first_seq) == (process.order, process.first_seq)
    return same_start and process.started_at in (None, run.started_at)


def _updated(memory: RunHistory, process: ProcessStatus) -> RunHistory:
    run, known, now = memory.latest, memory.trouble, epoch_ms()
    if process.ready:
        crashed = known and known.ended and process.status is Status.RUNNING
        return RunHistory(replace(run, was_ready=True), memory.good, known if crashed else None)
    trouble = trouble_of(process, now)
    if not trouble or (known and known.reason == trouble.reason and known.at >= run.began):
        return memory
    if not trouble.ended and known and known.ended and not run.was_ready:
        return memory  # a check that fails between two crashes is no news
    if run.memory_kills is not None and process.cause is Cause.CRASHED:
        trouble = replace(trouble, memory_kills=max(0, (memory_kills() or 0) - run.memory_kills))
    trouble = replace(trouble, after_ready=run.was_ready)
    spoiled = run.spoiled or (run.was_ready and now - run.began < STABLE_MS)
    return RunHistory(replace(run, spoiled=spoiled), memory.good, trouble)
