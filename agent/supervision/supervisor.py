"""Runs one service's lifecycle: feeds it events, and carries out its effects."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from shlex import quote
from typing import TYPE_CHECKING, Any, Protocol

from ...core.clock import epoch_ms
from ...core.concurrency import within
from ...core.errors import RuneyaError
from ...core.logs.levels import Level
from ...core.logs.masking import Masker
from ...core.protocol.control import Command
from ...core.protocol.spec import Kind, ProcessSpec
from ...core.protocol.status import Cause, Health, ProcessStatus
from ...core.protocol.wire import Wire
from ..attach.terminal_queries import TerminalQueries
from ..checks.monitor import monitor
from ..checks.ownership import Ownership
from ..checks.target import CheckTarget
from ..keeper.client import Piece, Run
from ..logs.pipeline import LogPipeline
from . import daemons, lifecycle
from .lifecycle import Effect, Event, Phase, State
from .records import LaunchSpec, Record
from .spawner import Spawner, explain_refusal
from .stopping import stop_gently
from .tree import Tree

if TYPE_CHECKING:
    from ..containers.container import Container

# Files get their times from a clock that runs up to a tick behind. Without this pause, a save just
# after the spawn would look like one from before it, and be passed over.
_FILE_CLOCK_LAG_SECONDS = 0.015
_RESUME_POLL_SECONDS = 0.25
_KEEPER_DIED = "was ended because the keeper died (its last lines may be missing)"


class Home(Protocol):
    """What a supervisor needs of its stack."""

    @property
    def masker(self) -> Masker: ...
    def environment(self, base: str | None) -> dict[str, str]: ...
    def traced(self, spec: ProcessSpec, base: dict[str, str]) -> ProcessSpec: ...
    def changed(self, supervisor: "Supervisor") -> None: ...


class Supervisor:
    def __init__(
        self, key: str, recipe: LaunchSpec, launcher: Spawner, log: LogPipeline, home: Home
    ) -> None:
        self.key = key
        self.next = recipe  # for the next spawn
        self.current = recipe  # of the run that lives, or lived last
        self.record = Record()
        self.tree: Tree | None = None
        self.log = log
        self.listeners: list[Callable[[], None]] = []  # told of each change of state
        self.terminals: set[object] = set()  # the viewers that answer a program's queries
        self._unattended = asyncio.Event()
        self._unattended.set()
        self._queries = TerminalQueries()
        log.tap.listeners.append(self._answer_queries)
        self._launcher = launcher
        self._home = home
        self._run: Run | None = None
        self._container: Container | None = None
        self._work: asyncio.Task[None] | None = None  # the one operation in progress
        self._timer: asyncio.TimerHandle | None = None
        self._ended_at = float("-inf")
        self._suspended: int | None = None  # the pid of a member that is
        self._resume_poll: asyncio.TimerHandle | None = None

    @property
    def state(self) -> State:
        return self.record.state

    def obey(self, order: Command) -> None:
        if order.number == self.record.order:
            return
        if order.spec or order.base:
            self.next = LaunchSpec(order.spec or self.next.spec, order.base or self.next.base)
            self._note("next", self.next)
        self.record = replace(self.record, order=order.number)
        self._feed(lifecycle.Start() if order.run else lifecycle.Stop(order.kill), always_tell=True)

    def adopt(self, record: Record, current: LaunchSpec | None) -> None:
        """Carry on from where another agent left off."""
        self.record, self.current = record, current or self.next
        self.log.recorder.recount_errors(record.first_seq)
        if run := self._launcher.keeper.runs.get(record.run or 0):
            self._launcher.ports.claim(self.key, self.current.spec.name, self.current.spec.ports)
            self._run = run
            if self.state.phase is not Phase.SPAWNING:
                self._take_up(run)
        elif (note := self._launcher.containers.find(self.key)) and note.run == record.run:
            from ..containers import container

            self._launcher.ports.claim(self.key, self.current.spec.name, self.current.spec.ports)
            self._container = container.Container(note, self._launcher, self.log)
        self._set_timer()
        for effect in lifecycle.resume(self.state):
            self._carry_out(effect)

    def save(self) -> None:
        """Give a new keeper all that the old one held."""
        self._note("next", self.next)
        self._note("current", self.current)
        self._note("record", self.record)

    def leave(self) -> None:
        """This agent is exiting, and what is due falls to the next."""
        for timer in filter(None, (self._timer, self._resume_poll)):
            timer.cancel()

    def erase(self) -> None:
        for part in ("next", "current", "record"):
            self._note(part, None)

    def files_changed(self, what: str) -> None:
        self._feed(lifecycle.Changed(what))

    def require_running(self) -> Run:
        if self._container:
            fix = f"Run: docker exec -it {self._container.note.started[:12]} sh"
            raise RuneyaError(f"{self.current.spec.name} is a container, and takes no input.", fix)
        if not (self._run and self.state.phase is Phase.RUNNING):
            name = self.current.spec.name
            raise RuneyaError(f"{name} is not running.", f"Run: runeya start {quote(name)}")
        return self._run

    def send_input(self, data: bytes) -> None:
        self.require_running().write(data)

    @contextmanager
    def attended(self, listener: Callable[[], None]) -> Iterator[None]:
        """Tell a viewer of each change, and hold the health checks for as long as it stays."""
        self.listeners.append(listener)
        self._viewers_changed()
        try:
            yield
        finally:
            self.listeners.remove(listener)
            self._viewers_changed()

    def _viewers_changed(self) -> None:
        (self._unattended.clear if self.listeners else self._unattended.set)()
        self._home.changed(self)

    def _answer_queries(self, piece: Piece) -> None:
        asks_us = self.current.spec.tty and not self.terminals
        if self._run and asks_us and (answer := self._queries.answer(piece.data)):
            self._run.write(answer)

    def resize(self, rows: int, columns: int) -> None:
        if self._run and self.current.spec.tty:
            self._run.resize(rows, columns)

    def status(self) -> ProcessStatus:
        status = self.record.status(
            self.next.spec,
            reason=self._home.masker.mask_text(self.state.reason),
            checked=self.current.spec.check is not None,
            errors=self.log.errors.total,
            dropped_lines=self.log.dropped_lines,
        )
        if self.listeners and status.health in (Health.HEALTHY, Health.UNHEALTHY):
            status = replace(status, reason=f"{status.reason}; checks are held while attached")
        if not (pid := self._suspended) or self.state.phase is not Phase.RUNNING:
            return status
        health = Health.UNHEALTHY if status.health is Health.HEALTHY else status.health
        reason = f"suspended by a signal; to resume it: kill -CONT {pid}"
        return replace(status, ready=False, health=health, reason=reason)

    def look_for_suspension(self) -> None:
        """Look at the tree's known processes. Only while one is suspended does this repeat."""
        running = self.state.phase is Phase.RUNNING
        pid = self.tree.suspended() if self.tree and running else None
        if self._resume_poll:
            self._resume_poll.cancel()
        if pid:
            loop = asyncio.get_running_loop()
            self._resume_poll = loop.call_later(_RESUME_POLL_SECONDS, self.look_for_suspension)
        if pid != self._suspended:
            self._suspended = pid
            self._home.changed(self)

    def _feed(self, event: Event, always_tell: bool = False) -> None:
        before = self.state
        state, effects = lifecycle.step(self.current.spec, before, event, time.monotonic())
        if state == before and not (effects or always_tell):
            return
        self.record = replace(self.record, state=state)
        if state.wake_at != before.wake_at:
            self._set_timer()
        for effect in effects:
            self._carry_out(effect)
        self._note("record", self.record)
        self._home.changed(self)
        for listener in self.listeners:
            listener()

    def _carry_out(self, effect: Effect) -> None:
        match effect:
            case lifecycle.Log(text, level):
                self.log.say(text, level)
            case lifecycle.Spawn():
                self._begin(self._spawn)
            case lifecycle.Watch():
                self._begin(self._watch)
            case lifecycle.EndTree():
                self._begin(self._end)

    def _begin(self, operation: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if self._work and self._work is not asyncio.current_task():
            self._work.cancel()
        self._work = self._launcher.tasks.create_task(operation())

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        if (due := self.state.wake_at) is not None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(due - time.monotonic(), self._tick)

    def _tick(self) -> None:
        # An adopted run may have ended while no agent was there; it must not look ready first.
        if not (self._run and self._run.exited.is_set() and not self.current.spec.daemon):
            self.look_for_suspension()
            self._feed(lifecycle.Tick())

    def _note(self, part: str, value: Wire | None) -> None:
        self._launcher.keeper.note(f"{self.key}/{part}", value and value.dumps())

    async def _spawn(self) -> None:
        try:
            if not (self._run or self._container):
                await self._prepare()
            if self.current.spec.container:
                return await self._start_container()
            run = self._run or await self._ask_keeper()
        except RuneyaError as error:
            self._let_go()
            return self._feed(lifecycle.SpawnFailed(str(error)))
        await run.answered.wait()
        if not (run.pid or run.refusal):  # the keeper died first; the next ends what it began
            self._let_go()
            return self._begin(self._spawn)
        if run.refusal:
            spec, base = self.current.spec, self._home.environment(self.current.base)
            self._let_go()
            return self._feed(
                lifecycle.SpawnFailed(explain_refusal(run.refusal, spec, base, spec.argv[0]))
            )
        self.record = replace(self.record, started_at=epoch_ms())
        self._feed(lifecycle.Spawned(run.pid))
        return self._take_up(run)

    async def _prepare(self) -> None:
        if note := self._launcher.containers.find(self.key):
            from ..containers import leftovers

            await leftovers.remove(note, self._launcher, self.log)
        await self.log.drain()
        first_seq = self.record.first_seq
        if self.state.cause is Cause.ASKED:
            first_seq = self.log.next_seq
            self.log.errors.reset()
        self.record = replace(
            self.record, first_seq=first_seq, run_seq=self.log.next_seq, spawned_at=epoch_ms()
        )
        if self.next.spec.watch:
            await asyncio.sleep(_FILE_CLOCK_LAG_SECONDS)
        self.current = self.next  # a taken port is judged by the new policy too
        self._note("current", self.current)

    async def _start_container(self) -> None:
        from ..containers import container

        spec, base = self.current.spec, self._home.environment(self.current.base)
        if not self._container:
            self._container = container.Container.new(
                self.key, spec, base, self._launcher, self.log
            )
            self.record = replace(self.record, run=self._container.note.run)
            self._note("record", self.record)
        try:
            spawned = await self._container.start(
                spec, base, lambda what: self._feed(lifecycle.Preparing(what))
            )
        except RuneyaError:
            if not (await self._container.end(spec.stop, kill=False)).problem:
                self._launcher.containers.remove(self.key)
            raise
        self._launcher.ports.claim(self.key, spec.name, spec.ports)
        self.record = replace(self.record, started_at=epoch_ms())
        self._feed(spawned)

    async def _ask_keeper(self) -> Run:
        launcher, recipe = self._launcher, self.current
        ran_just_now = time.monotonic() - self._ended_at < 5
        await launcher.keeper_ready()
        await launcher.ports.require_free(recipe.spec.ports, ran_just_now)
        run_id = launcher.keeper.new_run_id()
        # Noted first: an agent that inherits the run must know whose it is.
        self.record = replace(self.record, run=run_id)
        self._note("record", self.record)
        self.log.expect_run()
        self.log.recorder.probe_lines.reset()
        base = self._home.environment(recipe.base)
        self._run = launcher.spawn(run_id, self._home.traced(recipe.spec, base), base)
        launcher.ports.claim(self.key, recipe.spec.name, recipe.spec.ports)
        return self._run

    def _take_up(self, run: Run) -> None:
        self.tree = Tree(run, self._launcher.table)
        self._launcher.ledger.add(run.id, self.tree.leader)
        self.log.attach(run)

    async def _watch(self) -> None:
        spec, tree, container = self.current.spec, self.tree, self._container
        if not (owner := container or (tree and Ownership(tree, spec.ports))):
            return self._feed(lifecycle.Exited(None, _KEEPER_DIED))
        async with asyncio.TaskGroup() as group:
            checking = None
            if spec.check and spec.kind is Kind.SERVICE:
                base = self._home.environment(self.current.base)
                subject = CheckTarget(
                    spec,
                    base,
                    self._launcher,
                    self.log,
                    self.record.run_seq,
                    self._home.masker,
                    owner,
                )
                was_healthy = self.state.health is not Health.STARTING
                checking = group.create_task(
                    monitor(spec.check, subject, was_healthy, self._checked, self._unattended)
                )
            if container:
                exited = await container.until_exit()
            else:
                assert tree
                exited = await self._until_exit(tree)
            if checking:
                checking.cancel()
        return self._feed(exited)

    def _checked(self, passed: bool, answer: str) -> None:
        self.look_for_suspension()
        self._feed(lifecycle.Checked(passed, answer))

    def _forked(self, pid: int) -> None:
        if pid != self.state.pid:
            self._feed(lifecycle.Forked(pid))

    async def _until_exit(self, tree: Tree) -> lifecycle.Exited:
        run, spec = tree.run, self.current.spec
        await run.exited.wait()
        if run.code is None:
            return lifecycle.Exited(None, _KEEPER_DIED)
        if run.code or not spec.daemon or spec.kind is Kind.TASK:
            return lifecycle.Exited(run.code)
        if self.record.settled:  # under an earlier agent: if it died since, no worker stands in
            daemon = (await tree.members()).get(self.state.pid or 0)
        else:
            daemon = await daemons.settle(tree, self._forked)
        if daemon:
            self.record = replace(self.record, settled=True)
            self._note("record", self.record)
            await daemons.outlive(tree, daemon)
        if run.closed.is_set():
            return lifecycle.Exited(None, _KEEPER_DIED)
        story = "lost its daemon" if self.state.forked else "exited with code 0 and left no daemon"
        return lifecycle.Exited(None, story)

    async def _end(self) -> None:
        gone = lifecycle.Gone()
        if run := self._run:
            await run.answered.wait()
            if not run.refusal:
                if not self.tree:
                    self._take_up(run)
                assert self.tree
                gone = await self._end_tree(self.tree)
        if container := self._container:
            gone = await container.end(self.current.spec.stop, self.state.killing)
            gone = replace(gone, code=self.state.code if gone.code is None else gone.code)
        self._ended_at = time.monotonic()
        self._let_go()
        if container and not gone.problem:
            self._launcher.containers.remove(self.key)
        self._feed(gone)
        if run:
            run.forget()  # only now: until the record is noted, the next agent needs the exit code

    async def _end_tree(self, tree: Tree) -> lifecycle.Gone:
        spec, run = self.current.spec, tree.run
        base = self._home.environment(self.current.base)
        leftovers = len(await tree.lingering()) if run.code is not None else 0
        timed_out = False
        if leftovers or run.code is None:
            if not self.state.killing:
                timed_out = not await stop_gently(tree, spec, base, self._launcher, self.log.say)
            if (timed_out or self.state.killing) and (survivors := await tree.kill()):
                pids = ", ".join(map(str, survivors))
                self.log.say(f"could not kill pid {pids}, which may need sudo", Level.ERROR)
        await within(5, run.exited.wait())
        await run.close()
        await self.log.detach()
        return lifecycle.Gone(None if self.state.forked else run.code, leftovers, timed_out)

    def _let_go(self) -> None:
        self.log.run_ended(whole=not (self._run and self._run.cut_short))
        if self._run:
            self._launcher.ledger.remove(self._run.id)
        self._launcher.ports.release(self.key, self.current.spec.ports)
        self._run = self._container = self.tree = self._suspended = None
        self.record = replace(self.record, run=None, settled=False)
