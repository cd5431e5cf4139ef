"""The processes of one controller's stack, on this agent."""

import asyncio
import json
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import NotFound
from ...core.logs.levels import Level
from ...core.logs.masking import Masker
from ...core.paths import private_folder
from ...core.process.environment import compose, fill_secrets, inheritable, secrets_of
from ...core.protocol.control import Command, CommandBatch, ErrorBurst
from ...core.protocol.spec import LogSettings, ProcessSpec
from ...core.protocol.status import Cause, ProcessStatus, Status, Usage
from ...core.protocol.telemetry import ReceiverAddress, Sender
from ...core.removal import FolderHandle
from ...parsers.sandbox.host import ParserHost
from ...parsers.search.reader import log_folder
from ..containers.notes import Note
from ..logs.pipeline import LogPipeline
from ..server.reporter import Reporter
from .port_discovery import PortDiscovery
from .records import LaunchSpec, Record
from .spawner import Spawner
from .supervisor import Supervisor
from .usage import UsageMeter

if TYPE_CHECKING:
    from ..traces.receiver import Receiver
    from ..watch.service_watch import Watches

_HAPPENINGS = "/happenings"  # in a note's key, where no process id can be taken for it


class HostedStack:
    def __init__(
        self,
        stack_id: str,
        logs: Path,
        launcher: Spawner,
        parsers: ParserHost,
        own: dict[str, str],
    ) -> None:
        self._logs, self._folder = logs, FolderHandle.of(logs.parent)
        self.parsers = parsers
        self.log_settings = LogSettings()
        self.supervisors: dict[str, Supervisor] = {}
        self.reporter = Reporter(self._status_of, self._note_agent_event)
        self._id = stack_id
        self._launcher = launcher
        self._meter = UsageMeter(launcher.table)
        self._ports = PortDiscovery(
            self.supervisors, launcher.table, launcher.tasks, self._ports_changed
        )
        self._own_environment = inheritable(own)
        self._bases: dict[str, dict[str, str]] = {}
        self._stack_base: str | None = None
        # It only grows: a process that still runs may print a secret that was since replaced.
        self._secrets: set[str] = set()
        self._knows_secrets = False
        self.masker = Masker(())
        self._watches: Watches | None = None
        self._receiver: Receiver | None = None

    def apply(self, batch: CommandBatch) -> None:
        before = self._shared()
        self.reporter.unrecorded.recorded(batch.recorded)
        if batch.ping:
            self.reporter.ping()
        self._bases |= batch.bases
        self._stack_base = self._stack_base or batch.stack_base
        self.log_settings = batch.log_settings or self.log_settings
        secrets = fill_secrets(batch.secrets or (), self.environment(None))
        self._mask_too(secrets.union(*map(self._secrets_of, batch.orders)))
        self._knows_secrets |= batch.secrets is not None
        if self._shared() != before:
            self._save_shared()
        for order in batch.orders:
            self._obey(order)
        for process_id in batch.forget:
            self._forget(process_id)
        for remark in batch.remarks:
            if supervisor := self.supervisors.get(remark.id):
                supervisor.log.say(remark.text, Level.WARN)
        if batch.bases:
            self._drop_unused_bases()

    def find(self, process_id: str) -> Supervisor:
        if process_id not in self.supervisors:
            raise NotFound("That service has not been started.", "Start it first.")
        return self.supervisors[process_id]

    async def usage(self) -> dict[str, Usage]:
        alive = ((key, s.tree, s.state.since) for key, s in self.supervisors.items())
        trees = {key: (tree, at) for key, tree, at in alive if tree}
        usage, _ = await asyncio.gather(self._meter.measure(trees), self._ports.look())
        for supervisor in self.supervisors.values():
            supervisor.look_for_suspension()
        await asyncio.sleep(0)  # so that the report of what that found goes out before our answer
        return usage

    async def remove_container(self, note: Note) -> None:
        """Remove a container that no run owns, and store the rest of its output."""
        from ..containers import leftovers

        process_id = note.key.partition("/")[2]
        if supervisor := self.supervisors.get(process_id):
            log = supervisor.log
        else:
            log = LogPipeline(log_folder(self.logs, process_id), self, self._launcher.tasks)
        await leftovers.remove(note, self._launcher, log, self._knows_secrets)

    def stop_watching(self) -> None:
        self._ports.close()
        if self._watches:
            self._watches.close()

    # Its spans

    @property
    def can_mask(self) -> bool:
        return self._knows_secrets or bool(self.supervisors)

    def receiver(self, earlier: ReceiverAddress | None = None) -> "Receiver":
        """Open it at its first use, so that a stack without telemetry loads none of this."""
        if not self._receiver:
            from ..traces.receiver import Receiver

            self._receiver = Receiver(self, earlier)
            self._launcher.tasks.create_task(self._receiver.serve())
            self._mask_too({self._receiver.address.secret})
            self._save_shared()
        return self._receiver

    def traced(self, spec: ProcessSpec, base: dict[str, str]) -> ProcessSpec:
        """Add the variables that lead a process's SDK to our receiver."""
        if not spec.telemetry:
            return spec
        from ..traces.receiver import exports_elsewhere

        given = compose(spec, base)
        if (key := exports_elsewhere(given)) and spec.id in self.supervisors:
            text = f"{key} is set, so its SDK's spans go there and not to 'runeya traces'"
            self.supervisors[spec.id].log.say(text, Level.WARN)
        added = self.receiver().variables(Sender(spec.id, spec.name), given)
        return replace(spec, env=spec.env | added)

    def _reopen_receiver(self, earlier: ReceiverAddress) -> None:
        if self.receiver(earlier).address != earlier:
            text = f"another program took port {earlier.port}, where its spans go; restart it"
            for each in self.supervisors.values():
                if each.current.spec.telemetry and each.tree:
                    each.log.say(text, Level.WARN)

    # Its folders

    @property
    def logs(self) -> Path:
        """Find the folder of its logs, wherever the checkout has been moved."""
        home = self._logs.parent
        return (self._folder.follow(home) if self._folder else home) / self._logs.name

    @property
    def state_folder(self) -> Path:
        """Private, and this stack's alone."""
        return private_folder(private_folder(self.logs.parent) / "state")

    def workdir(self, requested: str | None) -> Path:
        """What stands for the stack's root here, if the policy allows it."""
        folder = self._resolve(requested or ".")
        if policy := self._launcher.policy:
            policy.check_folder(folder)
        return folder

    def placed(self, spec: ProcessSpec) -> ProcessSpec:
        """The spec with its `cwd` as it is on this machine."""
        return spec if os.path.isabs(spec.cwd) else replace(spec, cwd=str(self._resolve(spec.cwd)))

    def _resolve(self, path: str) -> Path:
        """A relative path starts from a folder of the agent's own for this stack."""
        own, path = self.logs.parent / "root", os.path.expanduser(path)
        if not os.path.isabs(path):
            with suppress(OSError):  # whoever needs it will say that it is missing
                private_folder(own.parent)
                private_folder(own)
        return Path(os.path.normpath(own / path))

    # Surviving the agent

    def adopt(self, notes: dict[str, Any]) -> None:
        """`notes` are the keeper's for this stack, by what follows the stack's id."""
        shared = json.loads(notes.pop("shared", "{}"))
        self._bases, self._stack_base = shared.get("bases", {}), shared.get("stackBase")
        self.log_settings = LogSettings.from_json(shared.get("logSettings", {}))
        self._mask_too(set(shared.get("secrets", ())))
        parts: dict[str, dict[str, str]] = defaultdict(dict)
        for key, value in notes.items():
            process_id, _, part = key.rpartition("/")
            parts[process_id][part] = value
        self.reporter.unrecorded.adopt(parts.pop(_HAPPENINGS, {}).values())
        for process_id, held in parts.items():
            if "next" in held and "record" in held:
                supervisor = self._create(process_id, LaunchSpec.loads(held["next"]))
                current = LaunchSpec.loads(held["current"]) if "current" in held else None
                supervisor.adopt(Record.loads(held["record"]), current)
                self.reporter.know(supervisor.status())
                self._watch(supervisor)
                self._ports.follow(process_id)
        if earlier := shared.get("receiver"):
            self._reopen_receiver(ReceiverAddress.from_json(earlier))

    def save(self) -> None:
        self._save_shared()
        for supervisor in self.supervisors.values():
            supervisor.save()
        self.reporter.unrecorded.save(afresh=True)
        self.reporter.nudge()

    # What supervisors and their logs ask of their stack

    def environment(self, base: str | None) -> dict[str, str]:
        return self._bases.get(base or self._stack_base or "", self._own_environment)

    def changed(self, supervisor: Supervisor) -> None:
        status = supervisor.status()
        crashed = status.cause is Cause.CRASHED and status.status in (Status.BACKOFF, Status.FAILED)
        self.reporter.changed(status, supervisor.log.errors.take_last() if crashed else None)
        self._ports.follow(supervisor.next.spec.id)
        self._watch(supervisor)

    def label_of(self, owner: str) -> str:
        return self.supervisors[owner].next.spec.name if owner in self.supervisors else owner

    def counters_changed(self, owner: str) -> None:
        self.reporter.counters_changed(owner)

    def errors_came(self, owner: str, burst: ErrorBurst) -> None:
        if status := self._status_of(owner):
            self.reporter.changed(status, burst)

    def _status_of(self, process_id: str) -> ProcessStatus | None:
        supervisor = self.supervisors.get(process_id)
        status, found = supervisor and supervisor.status(), self._ports.ports_of(process_id)
        return replace(status, listening=found) if status and found else status

    def _ports_changed(self, process_id: str) -> None:
        if status := self._status_of(process_id):
            self.reporter.changed(status)

    def _watch(self, supervisor: Supervisor) -> None:
        if supervisor.next.spec.watch and not self._watches:
            from ..watch.service_watch import Watches

            self._watches = Watches(self.logs.parent, self._launcher.tasks)
        if self._watches:
            self._watches.follow(supervisor)

    def _obey(self, order: Command) -> None:
        if order.spec:
            order = replace(order, spec=self.placed(order.spec))
        if order.id not in self.supervisors and order.spec:
            supervisor = self._create(order.id, LaunchSpec(order.spec, order.base))
            supervisor.log.run_ended(whole=False)  # any that the log awaits went with its keeper
        if supervisor := self.supervisors.get(order.id):
            supervisor.obey(order)

    def _create(self, process_id: str, recipe: LaunchSpec) -> Supervisor:
        log = LogPipeline(log_folder(self.logs, process_id), self, self._launcher.tasks)
        supervisor = Supervisor(f"{self._id}/{process_id}", recipe, self._launcher, log, self)
        self.supervisors[process_id] = supervisor
        return supervisor

    def _forget(self, process_id: str) -> None:
        supervisor = self.supervisors.get(process_id)
        if supervisor and supervisor.status().status.inactive:
            supervisor.erase()
            if self._watches:
                self._watches.drop(supervisor)
            self.parsers.forget(str(supervisor.log.folder))
            self.reporter.forget(process_id)
            del self.supervisors[process_id]

    def _secrets_of(self, order: Command) -> set[str]:
        spec, base = order.spec, order.base
        if supervisor := self.supervisors.get(order.id):
            spec, base = spec or supervisor.next.spec, base or supervisor.next.base
        return secrets_of(spec, self.environment(base)) if spec else set()

    def _mask_too(self, secrets: set[str]) -> None:
        if not secrets <= self._secrets:
            self._secrets |= secrets
            self.masker = Masker(self._secrets, compiler=ThreadPoolExecutor(1))

    def _drop_unused_bases(self) -> None:
        used = {r.base for s in self.supervisors.values() for r in (s.next, s.current)}
        used.add(self._stack_base)
        self._bases = {key: base for key, base in self._bases.items() if key in used}

    def _shared(self) -> tuple[object, ...]:
        return set(self._bases), self._stack_base, self.log_settings, len(self._secrets)

    def _note_agent_event(self, number: int, text: str | None) -> None:
        self._launcher.keeper.note(f"{self._id}/{_HAPPENINGS}/{number}", text)

    def _save_shared(self) -> None:
        shared = {
            "bases": self._bases,
            "stackBase": self._stack_base,
            "logSettings": self.log_settings.to_json(),
            "secrets": list(self._secrets),
            "receiver": self._receiver and self._receiver.address.to_json(),
        }
        self._launcher.keeper.note(f"{self._id}/shared", json.dumps(shared))
