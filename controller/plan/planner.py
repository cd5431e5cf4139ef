"""Turning one replica of a service into a unit and a spec."""

import os
from contextlib import suppress
from dataclasses import replace

from ...core.errors import InvalidState, RuneyaError
from ...core.protocol.spec import (
    ContainerSpec,
    Kind,
    ProcessSpec,
    RestartPolicy,
    StopPolicy,
    inherited,
)
from ...core.protocol.unit import LOCAL_AGENT, Dependency, Unit
from ..proxy.settings import ProxySettings
from ..state.checkouts.git import git_folders
from ..state.checkouts.naming import checkout_name, with_suffix
from ..state.config.env_files import EnvFiles
from ..state.config.stack import Stack
from ..state.store.state_store import StateStore
from .addresses import Addresses, Replica
from .checkout_values import CheckoutValues
from .checks import plan_check
from .commands import command_words, side_command_words
from .layers import stack_layers
from .ports import PortTable
from .resolution import Resolver
from .sites import plan_sites


class Planner:
    """Holds what all services share, so that each file is read and each secret opened once."""

    def __init__(
        self, store: StateStore, stack: Stack, *, assign_ports: bool, side: str | None = None
    ) -> None:
        self.stack = stack
        self.keyring = store.keyring()
        self.env_files = EnvFiles(store.data.root)
        ports = PortTable(store, stack, remember=assign_ports)
        checkout = CheckoutValues(store.data.root, claim=assign_ports)
        self.addresses = Addresses(stack, ports, checkout, side)
        self._checkout = checkout_name(store.data.root, claim=assign_ports)
        self.domain = self._checkout.domain
        self.sites = plan_sites(stack, self.domain, self.addresses.ports.declared)
        self.proxy = proxy = ProxySettings.load()
        self.addresses.named_urls = {key: proxy.url(s.hostname) for key, s in self.sites.items()}
        self.replicas = [Replica(s, index) for s in stack.services for index in range(s.replicas)]
        self._root = str(store.data.root)
        self._stack_id = store.stack_id if assign_ports else lambda: stack.local.stack_id or ""

    def unit(self, replica: Replica) -> Unit:
        service, project = replica.service, self.stack.project_of(replica.service)
        url = None
        with suppress(RuneyaError):  # `spec` reports it
            url = self.addresses.known_url(replica, LOCAL_AGENT)
        return Unit(
            id=replica.id,
            name=service.name + replica.suffix,
            label=self.stack.label(service) + replica.suffix,
            service_id=service.id,
            service=service.name,
            project=project.name,
            project_id=project.id,
            agent=self.addresses.agent_name(service),
            kind=service.kind,
            groups=tuple(service.groups),
            needs=self._needs(replica),
            autostart=service.autostart,
            once=service.once,
            schedule=service.schedule,
            ports=self.addresses.ports.numbers(service, replica.index),
            url=url,
            cwd=self._cwd(replica),
            shared=service.shared and bool(git_folders(self.addresses.checkout.root)),
            skippable=bool(service.inputs),
            telemetry=service.telemetry,
        )

    def resolver(self, replica: Replica) -> Resolver:
        service = replica.service
        files = self.env_files.variables(tuple(service.env_files), service.env_files_dialect)
        if not service.env_files_override:
            defaults = {key: inherited(key, "-", value) for key, value in files.values.items()}
            files = replace(files, values=defaults)
        port = self.addresses.port(replica, seen_from=self.addresses.side)
        if service.is_container:  # to a Compose file, PORT is a variable of the user's
            port = next(iter(self._targets(replica)), None) if service.image else None
        layers = stack_layers(self.stack, replica, files, port)
        resolver = Resolver(layers, self.keyring, lambda n: self.addresses.resolve(n, replica))
        resolver.secrets |= files.secrets
        return resolver

    def spec(self, replica: Replica, unit: Unit) -> ProcessSpec:
        service, addresses = replica.service, self.addresses
        addresses.remote_agent(service)  # raises for an unknown agent
        addresses.url(replica, unit.agent)  # raises for a bad reference
        if service.shared:
            self._check_sharing(replica, unit)
        resolver = self.resolver(replica)
        env = resolver.values()
        stop = service.stop_command
        return ProcessSpec(
            id=unit.id,
            name=unit.label,
            argv=command_words(service.command, replica, addresses, shell=service.shell)
            if service.command
            else (),
            cwd=unit.cwd,
            env=env,
            secrets=tuple(sorted(resolver.secrets)),
            kind=service.kind,
            ports=unit.ports,
            check=plan_check(replica, addresses),
            ready_after_ms=service.ready_after_ms,
            restart=RestartPolicy(
                service.restart_strategy,
                service.restart_backoff_ms,
                service.max_restarts,
                service.start_retries,
            ),
            stop=StopPolicy(
                signal=service.stop_signal,
                scope=service.stop_scope,
                argv=side_command_words(stop, replica, addresses) if stop else (),
                timeout_ms=service.stop_timeout_ms,
            ),
            daemon=service.daemon,
            tty=service.tty,
            watch=tuple(service.watch),
            watch_ignored=service.watch_ignored,
            container=self._container(replica),
            telemetry=service.telemetry,
        )

    def _check_sharing(self, replica: Replica, unit: Unit) -> None:
        if unit.agent != LOCAL_AGENT:
            raise InvalidState(
                "A shared service runs on this machine.", 'Remove its "shared" or its agent.'
            )
        for dependency in replica.service.depends_on:
            needed = self.stack.service(dependency.service, replica.service)
            if not needed.shared and needed.kind is not Kind.TASK:
                raise InvalidState(
                    f"It is shared, and depends on '{needed.name}', which ends with its checkout.",
                    f"Set \"shared\" on '{needed.name}' too, or remove the dependency.",
                )

    def _container(self, replica: Replica) -> ContainerSpec | None:
        service = replica.service
        if not service.is_container:
            return None
        checkout = self._checkout._replace(worktree=None) if service.shared else self._checkout
        if compose := service.compose:
            # The file decides, except where a port is "auto" or has a personal override.
            fixed = {port.port for port in service.ports}
            numbers = self.addresses.ports.numbers(service, replica.index)
            pairs = zip(self._targets(replica), numbers, strict=True)
            return ContainerSpec(
                tuple(0 if number in fixed else target for target, number in pairs),
                compose_service=compose.service,
                compose_files=tuple(compose.files),
                worktree=checkout.worktree or "",
            )
        owner = checkout.domain.removesuffix(".localhost")
        if self.addresses.agent_name(service) != LOCAL_AGENT:
            owner = with_suffix(owner, self._stack_id())  # others' checkouts have this name too
        return ContainerSpec(
            self._targets(replica),
            image=service.image or "",
            volumes=tuple(service.volumes),
            owner=owner,
            alias=service.name,
        )

    def _targets(self, replica: Replica) -> tuple[int, ...]:
        """Give the ports inside a container, which no replica or personal override moves."""
        service, ports = replica.service, self.addresses.ports
        written = [port.target or port.port for port in service.ports]
        written += [port.target or port.port for port in ports.declared(service)[len(written) :]]
        pairs = zip(written, ports.numbers(service, replica.index), strict=True)
        return tuple(target if isinstance(target, int) else number for target, number in pairs)

    def _needs(self, replica: Replica) -> tuple[Dependency, ...]:
        needs: dict[str, Dependency] = {}
        for dependency in replica.service.depends_on:
            needed = self.stack.service(dependency.service, replica.service)
            for index in range(needed.replicas):
                unit_id = Replica(needed, index).id
                needs[unit_id] = Dependency(unit_id, dependency.condition, dependency.restart)
        return tuple(needs.values())

    def _cwd(self, replica: Replica) -> str:
        """For a remote agent it may be relative or begin with `~`, which that agent resolves."""
        root, cwd = str(self.addresses.checkout_of(replica.service).root), replica.service.cwd
        name = self.addresses.agent_name(replica.service)
        if name == LOCAL_AGENT:
            cwd = os.path.expanduser(cwd)
        else:
            agent = self.stack.find_agent(name)
            root = "" if cwd.startswith("~") else (agent and agent.workdir) or ""
        return os.path.normpath(os.path.join(root, cwd))
