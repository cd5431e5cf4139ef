"""One run of a container: starting it, following it, and ending it. The engine has the truth."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from aiodocker import Docker

from ...core.concurrency import race, within
from ...core.errors import RuneyaError
from ...core.process.environment import compose
from ...core.protocol.spec import ProcessSpec, StopPolicy
from ...core.protocol.status import CONTAINER_LEFT
from ..checks.target import CheckResult
from ..logs.pipeline import LogPipeline
from ..supervision import lifecycle
from ..supervision.spawner import Spawner
from .compose import ComposeFailed, ComposeSource, KeeperDied
from .engine import EngineAbsent, choose_engine, find_containers, if_there, inspect, open_engine
from .image import ImageSource
from .notes import Checkpoint, Note
from .output import Output, nanoseconds

_RETRY_SECONDS = 0.5
_REMOVAL_SECONDS = 30
_PROXY_SECONDS = 0.5
_ANONYMOUS = re.compile("[0-9a-f]{64}")
_CONFLICT = 409


class Container:
    def __init__(self, note: Note, spawner: Spawner, log: LogPipeline | None) -> None:
        """Without `log`, its output is not read."""
        self.note = note
        self.ports: dict[int, int] = {}  # published: inside
        self._spawner = spawner
        self._notes = spawner.containers
        self._log = log
        self._output: Output | None = None
        self._starting: asyncio.Task[RuneyaError | KeeperDied | None] | None = None
        self._pid: int | None = None
        self._tty = False
        self._followed_since = time.monotonic()

    @classmethod
    def new(
        cls,
        key: str,
        spec: ProcessSpec,
        base: Mapping[str, str],
        spawner: Spawner,
        log: LogPipeline,
    ) -> "Container":
        # An image's variables are for the container alone, but Compose runs with its service's.
        env = base if spec.container and spec.container.image else compose(spec, base)
        return cls(Note(key, spawner.keeper.new_run_id(), *choose_engine(env)), spawner, log)

    async def start(
        self, spec: ProcessSpec, base: Mapping[str, str], tell: Callable[[str], None]
    ) -> lifecycle.Spawned:
        """Start it, or finish a start that an earlier agent began."""
        while not self.note.started:
            try:
                await self._spawner.keeper_ready()
                with suppress(KeeperDied):
                    await self._start(spec, base, tell)
            except ComposeFailed as error:
                for line in error.output.strip().splitlines()[-30:-1]:
                    if self._log:
                        self._log.say(line)
                raise
        with suppress(EngineAbsent):  # `until_exit` waits for it to come back
            async with self._engine() as engine:
                await self._look(engine)
        return lifecycle.Spawned(self._pid, self.note.started[:12])

    async def _start(
        self, spec: ProcessSpec, base: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        assert spec.container
        kind = ImageSource if spec.container.image else ComposeSource
        source = kind(spec, spec.container, base, self._spawner)
        resumed = bool(self.note.group)
        async with self._engine() as engine:
            await engine.version()
            group, labels = await source.identify()
            await source.fetch(engine, tell)
            found = [
                await inspect(engine, id) for id in await find_containers(engine, group, *labels)
            ]
            earlier = next(filter(None, found), None)
            if (
                earlier
                and resumed
                and not source.adopts
                and earlier["State"]["Status"] != "created"
            ):
                return self._save(started=earlier["Id"])
            if earlier and not source.adopts:
                await _stop(engine, earlier["Id"], spec.stop)
                await _remove(engine, earlier["Id"])
                earlier = None
            theirs = _published(earlier) if earlier and earlier["State"]["Running"] else {}
        ports = [port for port in spec.ports if port not in theirs]
        await self._spawner.ports.require_free(() if resumed else ports, ran_just_now=True)
        if not resumed:  # what a container that is used again printed in earlier runs is skipped
            since = Checkpoint(nanoseconds(earlier["State"]["FinishedAt"]) if earlier else 0)
            self._save(group=group, labels=labels, checkpoints=(since, since))
        tell("starting its container")
        # An engine carries on with a request that we drop, so a stop has to wait for this one.
        self._starting = self._spawner.tasks.create_task(self._create(source))
        if error := await asyncio.shield(self._starting):
            raise error
        return None

    async def _create(self, source: ImageSource | ComposeSource) -> RuneyaError | KeeperDied | None:
        group, waiting = self.note.group, asyncio.current_task()
        self._notes.starting[group] += 1
        try:
            async with self._notes.locks[group], self._engine() as engine:
                if self._starting is not waiting:  # it was stopped before its turn
                    return None
                await source.start(engine)
                if not (found := await find_containers(engine, group, *self.note.labels)):
                    return RuneyaError("no container was started for it")
                if source.adopts:  # or the engine would restart it behind our back
                    path, policy = (
                        f"containers/{found[0]}/update",
                        {"RestartPolicy": {"Name": "no"}},
                    )
                    await if_there(engine._query_json(path, "POST", data=policy), _CONFLICT, 500)
                self._save(started=found[0])
        except (RuneyaError, KeeperDied) as error:
            return error
        finally:
            self._notes.starting[group] -= 1
        return None

    async def until_exit(self) -> lifecycle.Exited:
        """Follow the output until the engine says that the container has ended."""
        while True:
            with suppress(RuneyaError):  # its check says so, and we ask again
                async with self._engine() as engine:
                    details = await self._look(engine)
                    if not details:
                        return lifecycle.Exited(None, "lost its container, which was removed")
                    if not (state := details["State"])["Running"]:
                        story = "ran out of memory" if state.get("OOMKilled") else None
                        return lifecycle.Exited(
                            state["ExitCode"], (state["ExitCode"] and story) or None
                        )
                    waiting = engine.containers.container(self.note.started).wait(timeout=None)
                    await race(if_there(waiting), self._keep_reading(engine))
                    continue
            await asyncio.sleep(_RETRY_SECONDS)

    async def end(self, stop: StopPolicy, kill: bool) -> lifecycle.Gone:
        """Stop it, store the rest of its output and remove it. The note is the caller's to drop."""
        if starting := self._starting:
            self._starting = None
            try:
                await asyncio.shield(starting)
            finally:
                self._starting = None if starting.done() else starting
        gone = lifecycle.Gone()
        try:
            if self.note.group:
                async with self._engine() as engine:
                    gone = await self._end(engine, stop, kill)
        except RuneyaError as error:
            gone = lifecycle.Gone(problem=f"{CONTAINER_LEFT}, since {error}")
        if self._log and self._output:
            await self._log.detach()
            self._output = None
        return gone

    async def halt(self, stop: StopPolicy) -> None:
        """Stop it, and leave it with its output to a later `end`."""
        with suppress(RuneyaError):
            async with self._engine() as engine:
                for id in await find_containers(engine, self.note.group, *self.note.labels):
                    await _stop(engine, id, stop)

    async def _end(self, engine: Docker, stop: StopPolicy, kill: bool) -> lifecycle.Gone:
        gone, group = lifecycle.Gone(), self.note.group
        for id in await find_containers(engine, group, *self.note.labels):
            self.note = replace(self.note, started=self.note.started or id)
            is_ours = id == self.note.started
            await self._look(engine)
            reading = [self._keep_reading(engine)] if is_ours else []
            timed_out = await race(_stop(engine, id, stop, kill), *reading)
            if not (details := await inspect(engine, id)):
                continue
            if is_ours:
                await self._read(engine, follow=False)
                gone = lifecycle.Gone(details["State"]["ExitCode"], timed_out=timed_out)
            # Only through its container does Compose find the data of an unnamed volume again.
            if not any(_ANONYMOUS.fullmatch(m.get("Name", "")) for m in details["Mounts"] or ()):
                await _remove(engine, id)
        if not self._notes.starting[group]:
            async with self._notes.locks[group]:
                if not await find_containers(engine, group):
                    for each in await engine.networks.list(filters={"label": [group]}):
                        if network := await if_there(engine.networks.get(each["Id"])):
                            await if_there(
                                network.delete(), 403, _CONFLICT, 500
                            )  # a stranger's in it
        return gone

    # Its health

    async def ask(self, ready_after_ms: int, port: int) -> CheckResult:
        """Judge it by its own check, or else by its first port, or else by its staying up."""
        async with self._engine() as engine:
            details = await self._look(engine)
        state: dict[str, Any] = details["State"] if details else {"Status": "removed"}
        if state["Status"] != "running":
            return CheckResult(False, f"its container is {state['Status']}")
        if port and port not in self.ports:
            return CheckResult(False, f"its container does not publish port {port}; correct ports")
        if status := (state.get("Health") or {}).get("Status"):
            return CheckResult(status == "healthy", f"the engine calls it {status}")
        if port:
            objection = await self.objection("127.0.0.1", port)
            return CheckResult(not objection, objection or f"port {port} accepts connections")
        if time.monotonic() - self._followed_since < ready_after_ms / 1000:
            return CheckResult(False, "its container has only just started")
        return CheckResult(True, "its container runs")

    async def objection(self, address: str, port: int) -> str | None:
        """Say so if only the engine's proxy listens at a published port, as it does at once."""
        if not (target := self.ports.get(port)):
            return None
        listens = _listens(self._pid, target) if self._pid else await _stays_open(address, port)
        return None if listens else f"nothing in its container listens on 0.0.0.0:{target}"

    def _engine(self) -> AbstractAsyncContextManager[Docker]:
        return open_engine(self.note.host, self.note.context)

    def _save(self, **changes: Any) -> None:
        self.note = replace(self.note, **changes)
        self._notes.save(self.note)

    async def _look(self, engine: Docker) -> dict[str, Any] | None:
        if details := await inspect(engine, self.note.started):
            self.ports, self._tty = _published(details) or self.ports, details["Config"]["Tty"]
            self._pid = _local_pid(details)
        return details

    async def _read(self, engine: Docker, follow: bool) -> None:
        if not self._log:
            return
        if not self._output:
            self._output = Output(
                self.note.run, self.note.checkpoints, lambda at: self._save(checkpoints=at)
            )
            self._log.attach(self._output)
        id, drain = self.note.started, self._log.drain
        reading = self._output.read(engine, id, drain, tty=self._tty, follow=follow)
        await if_there(reading, _CONFLICT, 501)  # it is being removed, or its driver keeps no log

    async def _keep_reading(self, engine: Docker) -> None:
        while True:
            await self._read(engine, follow=True)
            await asyncio.sleep(_RETRY_SECONDS * 4)


async def _stop(engine: Docker, id: str, stop: StopPolicy, kill: bool = False) -> bool:
    """End a container, and tell whether it had to be killed for being late."""
    container = engine.containers.container(id)

    async def signal(name: str | None) -> None:
        while (details := await inspect(engine, id)) and details["State"]["Running"]:
            if details["State"].get("Paused"):
                await if_there(container.unpause(), _CONFLICT, 500)
            own = details["Config"].get("StopSignal") or "SIGTERM"
            await if_there(container.kill(signal=name or own), _CONFLICT, 500)  # it has just ended
            await if_there(container.wait(timeout=None))

    asked = None if stop.signal == "SIGTERM" else stop.signal  # by default, the image's
    timed_out = not kill and not await within(stop.timeout_ms / 1000, signal(asked))
    if (kill or timed_out) and not await within(_REMOVAL_SECONDS, signal("SIGKILL")):
        raise RuneyaError("the container engine could not kill it")
    return timed_out


async def _remove(engine: Docker, id: str) -> None:
    """Remove a container and none of its volumes."""

    async def until_gone() -> None:
        await if_there(engine.containers.container(id).delete(force=True), _CONFLICT)
        while await inspect(engine, id):
            await asyncio.sleep(0.05)

    if not await within(_REMOVAL_SECONDS, until_gone()):
        raise RuneyaError("the container engine has not removed it")


def _published(details: dict[str, Any]) -> dict[int, int]:
    return {
        int(binding["HostPort"]): int(inside.removesuffix("/tcp"))
        for inside, bindings in (details["NetworkSettings"].get("Ports") or {}).items()
        for binding in bindings or ()
        if inside.endswith("/tcp")
    }


def _local_pid(details: dict[str, Any]) -> int | None:
    """Give the container's pid if it is one of this machine's, and not of a virtual machine."""
    pid = details["State"]["Pid"]
    with suppress(OSError):
        if pid and details["Id"] in Path(f"/proc/{pid}/cgroup").read_text():
            return pid
    return None


def _listens(pid: int, port: int) -> bool:
    """Look for a listener in a process's network that is not bound to its loopback."""
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            for line in Path(f"/proc/{pid}/net/{table}").read_text().splitlines()[1:]:
                _, local, _, state, *_ = line.split()
                address, _, number = local.partition(":")
                loopback = address.endswith("7F") or address == "01000000".rjust(32, "0")
                if state == "0A" and int(number, 16) == port and not loopback:
                    return True
    return False


async def _stays_open(address: str, port: int) -> bool:
    """Tell a server from a proxy with none behind it, which hangs up without a word."""
    try:
        reader, writer = await asyncio.open_connection(address, port)
        try:
            async with asyncio.timeout(_PROXY_SECONDS):
                return bool(await reader.read(1))
        finally:
            writer.close()
    except TimeoutError:
        return True
    except OSError:
        return False
