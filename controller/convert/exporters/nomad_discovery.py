"""Nomad's groups, and how a task finds those in other groups through service discovery."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ....core.protocol.spec import CheckType
from ....core.protocol.unit import Condition
from ...state.models.health_check import HealthCheck
from .description import Description, Inherited, Part, Port, Probe, Process, Text
from .hcl import Block, Heredoc
from .names import identifier
from .placeholders import joined
from .shell import PAUSE, Shell, literal

REPLICA = "RUNEYA_REPLICA"
_LOOPBACK = re.compile(r"(?<![\w.-])(?:localhost|127\.0\.0\.1|\[::1\]):([0-9]++|\Z)")
_LONGEST_NAME = 63


class Cluster:
    """The processes of a job, in groups that Nomad may place on any node."""

    def __init__(self, stack: Description, processes: list[Process]) -> None:
        self._stack = stack
        ports = [port for process in processes for port in process.ports]
        self._fixed = {str(port.number): port for port in ports if not port.auto}
        self._by_name = {process.name: self.with_hosts(process) for process in processes}
        self.counts = self._countable()
        self.groups = self._grouped()

    def with_hosts(self, process: Process) -> Process:
        """Turn each `localhost` before another process's port into that process's host."""

        def parts(text: Text) -> Iterator[Part]:
            for part, following in zip(text, [*text[1:], None], strict=False):
                if not isinstance(part, str):
                    yield part
                    continue
                position = 0
                for match in _LOOPBACK.finditer(part):
                    port = self._fixed.get(match[1]) if match[1] else following
                    if isinstance(port, Port) and port.owner != process.name:
                        yield from (part[position : match.start()], replace(port, host=True), ":")
                        yield port if match[1] else ""
                        position = match.end()
                yield part[position:]

        return process.with_texts(lambda text: joined(parts(text)))

    def at_localhost(self, process: Process) -> set[str]:
        """Name the processes whose port it is told without their host."""
        ports = [part for part in process.parts() if isinstance(part, Port)]
        hosted = {port.owner for port in ports if port.host}
        return {port.owner for port in ports} - hosted - {process.name}

    def name_of(self, process: Process) -> str:
        return process.stem if process.stem in self.counts else process.name

    def service_name(self, process: Process, port: Port | None = None) -> str:
        suffix = port.label.removeprefix(identifier(process.name)) if port else ""
        name = f"{self._stack.name}-{self.name_of(process)}{suffix.replace('_', '-')}"
        return name[:_LONGEST_NAME].rstrip("-")

    def awaited(self, process: Process, members: list[Process]) -> list[tuple[Process, bool]]:
        """List what it waits for in other groups, and whether each must be ready.

        A group is registered while it still waits, so what that waits for is listed too.
        """
        found: dict[str, bool] = {}
        todo, here = list(process.needs), {member.name for member in members}
        while todo:
            need = todo.pop()
            if need.name not in here:
                todo += () if need.name in found else self._by_name[need.name].needs
                ready = need.condition is not Condition.STARTED
                found[need.name] = ready or found.get(need.name, False)
        others = {self.name_of(p): p for p in reversed(self._by_name.values()) if p.name in found}
        return [(other, found[other.name]) for other in reversed(others.values())]

    def locate(self, process: Process, members: list[Process]) -> tuple[Process, list[Port]]:
        """Put variables in the place of other groups' addresses, and list those ports."""
        here, found = {member.name for member in members}, dict[str, Port]()

        def located(part: Part) -> Part:
            if not isinstance(part, Port):
                return part
            if part.owner in here:
                return "localhost" if part.host else part
            found[part.label] = replace(part, host=False)
            return Inherited(_variable("HOST" if part.host else "PORT", part.label))

        process = process.with_texts(lambda text: joined(map(located, text)))
        needs = tuple(need for need in process.needs if need.name in here)
        return replace(process, needs=needs), list(found.values())

    def lookups(self, process: Process, ports: list[Port]) -> list[str]:
        """Write template lines that set a `$` variable and an environment variable for each."""
        return [
            line
            for port in ports
            for line in self._lookup(process, self._by_name[port.owner], port)
        ]

    def find_addresses(self, task: Block, process: Process, ports: list[Port]) -> list[str]:
        """Add the template of a task's addresses, and give the lines that wait for them."""
        if not ports:
            return []
        template = task.add("template").set(destination="local/addresses.env", env=True)
        template.set(change_mode="noop" if process.is_task else "restart", splay="0s")
        template.set(data=Heredoc(self.lookups(process, ports)))
        return [_until_set("addresses.env", port.label) for port in ports]

    def wait(
        self, task: Block, process: Process, others: list[tuple[Process, bool]], shell: Shell
    ) -> list[str]:
        """Add the template of a task's dependencies, and give the lines that wait for them."""
        lookups, lines = list[str](), list[str]()
        for other, ready in others:
            probe = remote_probe(other)
            port = probe.port if probe and isinstance(probe.port, Port) else None
            label = port.label if port else identifier(other.name)
            lookups += self._lookup(process, other, port)
            lines.append(_until_set("dependencies.env", label))
            if ready and not other.is_task:
                host, number = (Inherited(_variable(kind, label)) for kind in ("HOST", "PORT"))
                probe = probe and replace(probe, host=host, port=number)
                # The address is read again at each try, since the dependency may be moved.
                pause = f'{PAUSE}; . "$NOMAD_TASK_DIR/dependencies.env"'
                lines += shell.wait_until_ready(replace(other, probe=probe), pause)
        if lookups:
            template = task.add("template").set(destination="local/dependencies.env")
            template.set(change_mode="noop", data=Heredoc(lookups))
        return lines

    def _lookup(self, viewer: Process, other: Process, port: Port | None) -> list[str]:
        label = port.label if port else identifier(other.name)
        host, number = _variable("HOST", label), _variable("PORT", label)
        name = self.service_name(other, port)
        lines = [
            f'{{{{ ${host} := "" }}}}{{{{ ${number} := "" }}}}',
            f'{{{{ range nomadService 1 (env "NOMAD_ALLOC_ID") "{name}" }}}}',
            f"{{{{ ${host} = .Address }}}}{{{{ ${number} = .Port }}}}",
        ]
        if not (viewer.service.image or other.service.image):  # it may listen on loopback alone
            same_node = 'if eq .Node (env "node.unique.id")'
            lines.append(f'{{{{ {same_node} }}}}{{{{ ${host} = "localhost" }}}}{{{{ end }}}}')
        return [*lines, "{{ end }}", *(f"{key}={{{{ ${key} }}}}" for key in (host, number))]

    def _countable(self) -> dict[str, int]:
        """Count the replicas of each service whose replicas can stand in for one another."""
        by_stem: dict[str, list[Process]] = defaultdict(list)
        named, local = set[str](), set[str]()
        for process in self._by_name.values():
            by_stem[process.stem].append(process)
            named |= {p.owner for p in process.parts() if isinstance(p, Port)} - {process.name}
            if reached := self.at_localhost(process):
                local |= {process.name, *reached}

        def is_free(process: Process) -> bool:
            first = by_stem[process.stem][0]
            # Another value that is built from the replica's number would be the first's in all.
            alike = _without_ports(process) == _without_ports(first)
            numbered = (literal(process.env.get(REPLICA, ())) or "").isdecimal()
            fixed = any(not port.auto for port in process.ports)
            tied = process.name in local or (process.name in named and process is not first)
            return alike and numbered and not (tied or fixed or process.is_task)

        return {
            stem: len(replicas)
            for stem, replicas in by_stem.items()
            if len(replicas) > 1 and all(map(is_free, replicas)) and not replicas[0].service.image
        }

    def _grouped(self) -> list[list[Process]]:
        """Give each process a group of its own, unless it can only reach another at localhost."""
        firsts = {self.name_of(p): p for p in reversed(self._by_name.values())}
        members = [p for p in self._by_name.values() if firsts[self.name_of(p)] is p]
        native = {process.name for process in members if not process.service.image}
        batch = all(process.is_task for process in members)
        leader = {process.name: process.name for process in members}
        for process in members:
            if process.name in native:
                for name in native if batch else native & self.at_localhost(process):
                    old, new = leader[process.name], leader[name]
                    leader = {key: new if value == old else value for key, value in leader.items()}
        groups: dict[str, list[Process]] = defaultdict(list)
        for process in members:
            groups[leader[process.name]].append(process)
        return list(groups.values())


def remote_probe(process: Process) -> Probe | None:
    """Give the nearest thing to its check that another node can run."""
    probe = process.probe
    if process.is_task or not process.ports:
        return None
    if probe and probe.port in process.ports and literal(probe.path) is not None:
        return probe
    return Probe(HealthCheck.model_validate({"type": CheckType.TCP}), port=process.ports[0])


def _variable(kind: str, label: str) -> str:
    return f"RUNEYA_{kind}_{label}"


def _until_set(file: str, label: str) -> str:
    found = f'[ -n "${_variable("PORT", label)}" ]'
    return f'until . "$NOMAD_TASK_DIR/{file}" && {found}; do {PAUSE}; done'


def _without_ports(process: Process) -> dict[str, list[object]]:
    return {
        key: [part for part in text if not isinstance(part, Port)]
        for key, text in process.env.items()
        if key != REPLICA
    }
