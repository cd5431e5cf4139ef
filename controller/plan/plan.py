"""The wanted state of a whole stack."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import RuneyaError
from ...core.protocol.spec import LogSettings, ParserSource, ProcessSpec
from ...core.protocol.unit import LOCAL_AGENT, Unit
from ..proxy.settings import ProxySettings
from ..state.config.references import Reference, split_references
from ..state.config.stack import Stack
from ..state.secrets.stored_secrets import stored_secrets, unmarked_secrets
from ..state.store.state_store import StateStore
from .addresses import Replica
from .planner import Planner
from .sites import Site


@dataclass(frozen=True, slots=True)
class Planned:
    """A unit, with either the spec that runs it or the problem that keeps it from running."""

    unit: Unit
    spec: ProcessSpec | None = None
    problem: RuneyaError | None = None
    digest: str = ""  # changes exactly when a restart is needed; empty with a problem


@dataclass(frozen=True, slots=True)
class Plan:
    units: dict[str, Planned] = field(default_factory=dict)
    log_settings: LogSettings = field(default_factory=LogSettings)
    env_files: list[Path] = field(default_factory=list)
    git_files: list[Path] = field(default_factory=list)  # that `{{checkout.…}}` was read from
    environment: str | None = None
    secrets: tuple[str, ...] = field(default=(), repr=False)
    unsynced: frozenset[str] = frozenset()  # the units on machines that get no copy of our files
    warnings: list[str] = field(default_factory=list)  # the stack's own come first
    proxy: ProxySettings = field(default_factory=ProxySettings)
    domain: str = ""  # what its hostnames end in
    sites: dict[str, Site] = field(default_factory=dict)  # by service id


def make_plan(
    store: StateStore, stack: Stack, *, assign_ports: bool = True, side: str | None = None
) -> Plan:
    """Without `assign_ports`, nothing is written, and new "auto" ports are only a forecast.

    With `side`, the specs hold the addresses that work on that agent's machine.
    """
    planner = Planner(store, stack, assign_ports=assign_ports, side=side)
    stack_id = stack.local.stack_id or (store.stack_id() if assign_ports else "")
    units = {replica.id: _plan_one(planner, replica, stack_id) for replica in planner.replicas}
    names = dict.fromkeys(name for service in stack.services for name in service.env_files)
    active = stack.active_environment
    doubts = [*_shared_ports(p.unit for p in units.values()), *_unfilled(planner, units)]
    return Plan(
        units=units,
        log_settings=_log_settings(stack, planner.replicas),
        env_files=list(dict.fromkeys(p for n in names for p in planner.env_files.candidates(n))),
        git_files=sorted(planner.addresses.checkout.files_read),
        environment=active.name if active else None,
        secrets=known_secrets(planner),
        unsynced=frozenset(
            each.id
            for each in planner.replicas
            if units[each.id].unit.agent != LOCAL_AGENT and not stack.syncs(each.service)
        ),
        warnings=[*stack.warnings, *dict.fromkeys(doubts)],
        proxy=planner.proxy,
        domain=planner.domain,
        sites=planner.sites,
    )


def known_secrets(planner: Planner) -> tuple[str, ...]:
    opened = (planner.keyring.open(secret.value) for secret in stored_secrets(planner.stack))
    unmarked = unmarked_secrets(planner.stack)
    return tuple(sorted({*filter(None, opened), *unmarked, *planner.env_files.secrets()}))


def _plan_one(planner: Planner, replica: Replica, stack_id: str) -> Planned:
    unit = planner.unit(replica)
    try:
        spec = planner.spec(replica, unit)
    except RuneyaError as problem:
        return Planned(unit, problem=problem.with_traceback(None))
    return Planned(unit, spec, digest=spec_digest(stack_id, unit.agent, spec))


def spec_digest(stack_id: str, agent: str, spec: ProcessSpec) -> str:
    # The stack id is private, so a digest that is shown can't be used to guess a secret.
    fields: dict[str, Any] = spec.to_json() | {"name": ""}
    # Newer fields count only where they are used, so that an upgrade outdates no service.
    if spec.restart.start_retries is None:
        del fields["restart"]["startRetries"]
    if not spec.container:
        del fields["container"]
    if spec.check:
        del fields["check"]["backsOff"]
    if not spec.watch_ignored:
        del fields["watchIgnored"]
    if not spec.telemetry:
        del fields["telemetry"]
    content = json.dumps([stack_id, agent, fields], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


def _log_settings(stack: Stack, replicas: list[Replica]) -> LogSettings:
    chains = {
        replica.id: tuple(p.id for p in map(stack.find_parser, replica.service.parser_ids) if p)
        for replica in replicas
    }
    return LogSettings(
        parsers={
            parser.id: ParserSource(parser.id, parser.name, parser.code, parser.version)
            for parser in stack.settings.log_parsers
        },
        chains={unit_id: chain for unit_id, chain in chains.items() if chain},
        max_bytes=int(stack.settings.retention.log_megabytes * 2**20),
        max_age_days=stack.settings.retention.log_days,
        trace_bytes=int(stack.settings.retention.trace_megabytes * 2**20),
    )


def _shared_ports(units: Iterable[Unit]) -> Iterator[str]:
    holders: dict[tuple[str, int], Unit] = {}
    for unit in units:
        for port in unit.ports if unit.autostart else ():
            if (first := holders.setdefault((unit.agent, port), unit)) is not unit:
                yield (
                    f"'{first.label}' and '{unit.label}' both use port {port}, so only one can "
                    'run at a time. Give one another port, or "auto".'
                )


def _unfilled(planner: Planner, units: dict[str, Planned]) -> Iterator[str]:
    for replica in planner.replicas:
        spec = units[replica.id].spec
        for piece in split_references(replica.service.command):
            if not isinstance(piece, Reference) or piece.is_address:
                continue
            if piece.name.isupper() or (spec and piece.name in spec.env):
                yield (
                    f"The command of '{planner.stack.label(replica.service)}' keeps "
                    f"{piece.written} as written, since anyone can read a command line. "
                    f'For the variable, write ${piece.name} and set "shell" to true.'
                )
