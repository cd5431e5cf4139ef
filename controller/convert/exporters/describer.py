"""From the state files to the neutral description, by way of planning. Nothing is written."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import TopologicalSorter

from ....core.errors import BadRequest, InvalidState, RuneyaError
from ....core.protocol.spec import CheckType, Kind
from ....core.protocol.unit import Unit
from ...plan.addresses import Replica
from ...plan.checks import check_url
from ...plan.commands import command_words, side_command_words
from ...plan.layers import stack_layers
from ...plan.plan import known_secrets
from ...plan.planner import Planner
from ...plan.resolution import Resolver
from ...plan.selection import select
from ...state.models.health_check import HealthCheck
from ...state.models.local import Local
from ...state.models.service import Service
from ...state.store.state_store import StateStore
from .description import (
    Dependency,
    Description,
    Inherited,
    Loss,
    Port,
    Probe,
    Process,
    Secret,
    Text,
    Words,
)
from .names import IDENTIFIER, slug, unused
from .placeholders import PortStandIns, SecretStandIns, on_localhost, read_parts

_URL = re.compile(
    r"(?P<scheme>\w+)://(?P<login>[^/@]*@)?(?P<host>\[[^]]*\]|[^:/?\0]+)"
    r"(?::(?P<port>[0-9]+|\0[^\0]*\0))?(?P<path>(?:[/?].*)?)",
    re.DOTALL,
)
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class Describer:
    def __init__(self, store: StateStore, environment: str | None, *, cluster: bool) -> None:
        """With `cluster`, the target runs on several machines, and can run images."""
        self._cluster = cluster
        loaded = store.load()
        active = loaded.environment(environment) if environment else loaded.active_environment
        self._overrides = loaded.local.overrides
        self.stack = replace(loaded, local=Local.model_validate({}), agents=[], local_agent=None)
        self.stack.local.active_environment = active.id if active else None
        self._root = store.data.root
        self._planner = planner = Planner(store, self.stack, assign_ports=False)
        for service in self.stack.services:
            with suppress(InvalidState):  # reported if the service is exported
                planner.env_files.variables(tuple(service.env_files), service.env_files_dialect)
        known = (secret for secret in known_secrets(planner) if "\0" not in secret)
        self.secrets = SecretStandIns(planner.keyring, known)
        stems = set[str]()
        self._stems = {
            s.id: unused(slug(self.stack.label(s), "service"), stems) for s in self.stack.services
        }
        self._names: dict[str, str] = {}
        for replica in planner.replicas:
            stem = self._stems[replica.service.id]
            numbered = replica.suffix and unused(f"{stem}-{replica.index + 1}", stems)
            self._names[replica.id] = numbered or stem
        named = {replica: self._names[replica.id] for replica in planner.replicas}
        self._ports = PortStandIns(self.stack, planner.addresses, named, hosts=cluster)
        self._losses: list[Loss] = []

    def describe(self, names: Sequence[str], name: str | None, root: str | None) -> Description:
        replicas = {self._names[replica.id]: replica for replica in self._planner.replicas}
        units = {key: self._planner.unit(replica) for key, replica in replicas.items()}
        personal = {s.id for s in self.stack.services if self.stack.is_personal(s)}
        chosen = [u for u in select(units.values(), names) if names or u.service_id not in personal]
        if not chosen:
            raise BadRequest("There is no service to export.", "Add one with: runeya service add")
        found: dict[str, Process] = {}

        def gather(start: Iterable[Unit]) -> set[str]:
            reached, todo = set[str](), [self._names[unit.id] for unit in start][::-1]
            while todo:
                if (key := todo.pop()) not in reached:
                    reached.add(key)
                    if key not in found:
                        found[key] = self._process(replicas[key], units[key])
                    todo += sorted(found[key].ties)
            return reached

        gather(chosen)
        wanted = gather(u for u in chosen if u.autostart or (names and not u.schedule))
        graph = {key: [need.name for need in found[key].needs] for key in units if key in found}
        processes = [
            replace(found[key], wanted=key in wanted)
            for key in TopologicalSorter(graph).static_order()
        ]
        if self._overrides.variables or self._overrides.ports or self._overrides.agents:
            self._losses.append(Loss("", "overrides", "personal overrides are never exported"))
        active = self.stack.active_environment
        return Description(
            name or self._stack_name(processes),
            root or str(self._root),
            active.name if active else None,
            processes,
            self._losses,
        )

    def _stack_name(self, processes: list[Process]) -> str:
        projects = {self.stack.project_of(process.service).name for process in processes}
        shared = len(projects) == 1 and projects != {"default"}
        return slug(projects.pop() if shared else self._root.name, "stack")

    def _process(self, replica: Replica, unit: Unit) -> Process:
        service, stem = replica.service, self._stems[replica.service.id]
        label = self.stack.label(service)
        try:
            env = self._variables(replica, label)
            if service.image and not self._cluster:
                raise BadRequest("Only Nomad can run an image.", "Name the others to export.")
            words = _compose_words(service)
            if service.command:
                words = command_words(service.command, replica, self._ports, shell=service.shell)
            return Process(
                name=self._names[replica.id],
                stem=stem,
                label=label,
                service=service,
                description=self.secrets.masker.mask_text(service.description or ""),
                cwd=os.path.normpath(service.cwd),
                words=tuple(self._text(word, replica) for word in words),
                stop_words=self._side_words(service.stop_command, replica),
                shortcuts={
                    each.id or each.label: self._side_words(each.command, replica)
                    for each in service.shortcuts
                },
                env=env,
                ports=tuple(self._ports.of[replica.id]),
                probe=self._probe(replica),
                needs=tuple(
                    Dependency(self._names[n.unit], n.condition, n.restart)
                    for n in unit.needs
                    if n.is_required()
                ),
                wanted=False,
            )
        except RuneyaError as error:
            message = self.secrets.masker.mask_text(error.message)
            raise InvalidState(f"'{label}' can't be exported. {message}", error.fix) from None

    def _variables(self, replica: Replica, label: str) -> dict[str, Text]:
        names, dialect = tuple(replica.service.env_files), replica.service.env_files_dialect
        files = self._planner.env_files.variables(names, dialect)
        layers = stack_layers(self.stack, replica, files, self._ports.port(replica))
        self.secrets.hide(layers, self._stems[replica.service.id])
        resolver = Resolver(
            layers, self._planner.keyring, lambda name: self._ports.resolve(name, replica)
        )
        env: dict[str, Text] = {}
        for key, value in resolver.values().items():
            text = self._text(value, replica)
            taken = sorted({part.name for part in text if isinstance(part, Inherited)})
            why = ""
            if not all(map(IDENTIFIER.fullmatch, [key, *taken])):
                why = "is left out: a shell takes only letters, digits and _ in a name"
            else:
                env[key] = text
                if taken:
                    why = f"takes {', '.join(taken)} from the target's own environment"
                elif "\0[" in value:
                    why = "is worked out as if no variable were inherited"
            if why:
                self._losses.append(Loss(label, "env", f"{key} {why}"))
        used = {part.name for text in env.values() for part in text if isinstance(part, Secret)}
        for name in sorted(used & set(layers.withheld) - set(env)):
            why = f"it also gets {name}, since one of its values is built from that"
            self._losses.append(Loss(label, "envAllow", why))
        return env

    def _probe(self, replica: Replica) -> Probe | None:
        service, own = replica.service, self._ports.of[replica.id]
        written = service.health_check
        if written is None or written.type is CheckType.CONTAINER:
            implied = own and service.kind is Kind.SERVICE
            return Probe(HealthCheck.model_validate({}), port=own[0]) if implied else None
        if written.type is CheckType.NONE:
            return None
        if written.type in (CheckType.EXEC, CheckType.LOG):
            command = written.command if written.type is CheckType.EXEC else None
            words = side_command_words(command, replica, self._ports) if command else ()
            return Probe(written, tuple(self._text(on_localhost(w), replica) for w in words))
        address = check_url(written, replica, lambda: self._port_of_check(replica), self._ports)
        url = _URL.fullmatch(on_localhost(address))
        if not url:
            raise InvalidState("The healthCheck has no valid address.", "See: runeya check")
        if url["login"]:
            why = "its user and password are left out"
            self._losses.append(Loss(self.stack.label(service), "healthCheck.url", why))
        usual = "443" if url["scheme"] == "https" else "80"
        port = self._text(url["port"] or usual, replica)[0]
        if url["host"] in _LOOPBACK:
            port = next((each for each in own if str(each.number) == port), port)
        port = port if isinstance(port, Port) else str(port)
        return Probe(
            written, (), url["scheme"], url["host"], port, self._text(url["path"], replica)
        )

    def _port_of_check(self, replica: Replica) -> str | None:
        check = replica.service.health_check
        if not (check and check.port):
            return str(self._ports.port(replica) or "")
        wanted = self._ports.fill(check.port, replica).strip()
        if wanted.isdecimal():
            # A declared port moves with the replica, and so does its check.
            declared = any(str(port.port) == wanted for port in replica.service.ports)
            return str(int(wanted) + replica.index) if declared else wanted
        return wanted if "\0" in wanted else self._ports.resolve(f"ports.{wanted}", replica)

    def _side_words(self, command: str | None, replica: Replica) -> Words:
        words = side_command_words(command, replica, self._ports) if command else ()
        return tuple(self._text(word, replica) for word in words)

    def _text(self, text: str, replica: Replica) -> Text:
        return read_parts(text, self._ports, self.secrets, self._stems[replica.service.id])


def _compose_words(service: Service) -> tuple[str, ...]:
    if not (compose := service.compose):
        return ()
    files, name = (word for file in compose.files for word in ("-f", file)), compose.service
    # Our PORT is the published port, and not the file's variable.
    command = ("env", "-u", "PORT", "docker", "compose", *files)
    return (*command, "up", "--no-deps", "--no-log-prefix", "--exit-code-from", name, name)
