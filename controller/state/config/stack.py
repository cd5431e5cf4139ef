"""Everything that the state files say, validated, with ids and defaults filled in."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from ....core.errors import BadRequest, unknown_name
from ..models.agent import Agent
from ..models.environment import Environment
from ..models.local import Local
from ..models.service import Service
from ..models.settings import Parser, Project, Settings
from ..store.layout import LOCAL, SERVICES

Named = TypeVar("Named", Project, Environment, Agent, Parser)


@dataclass
class Stack:
    projects: list[Project]
    services: list[Service]
    environments: list[Environment]
    agents: list[Agent]
    settings: Settings
    local: Local
    local_agent: Agent | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def active_environment(self) -> Environment | None:
        local = self.local
        chosen = self.find_environment(local.active_environment or local.removed_environment or "")
        return chosen or next(iter(self.environments), None)

    def find_project(self, reference: str) -> Project | None:
        return self._projects.get(reference)

    def find_environment(self, reference: str) -> Environment | None:
        return self._environments.get(reference)

    def find_agent(self, reference: str) -> Agent | None:
        return _by_id_or_name(self.agents).get(reference)

    def find_parser(self, reference: str) -> Parser | None:
        return self._parsers.get(reference)

    def find_service(self, reference: str, near: Service | None = None) -> Service | None:
        matches = self.matching_services(reference, near)
        return matches[0] if len(matches) == 1 else None

    def matching_services(self, reference: str, near: Service | None = None) -> list[Service]:
        """By id, name or project/name. A service means its own project's twin before another's."""
        own = self._services.get(f"{near.project_id}/{reference}") if near else None
        return own or self._services.get(reference, [])

    def project(self, reference: str) -> Project:
        if found := self.find_project(reference):
            return found
        fix = f"Create it with: runeya project add {shlex.quote(reference)}"
        raise unknown_name("project", reference, (p.name for p in self.projects), fix)

    def environment(self, reference: str) -> Environment:
        if found := self.find_environment(reference):
            return found
        fix = f"Create it with: runeya env create {shlex.quote(reference)}"
        raise unknown_name("environment", reference, (e.name for e in self.environments), fix)

    def service(self, reference: str, near: Service | None = None) -> Service:
        matches = self.matching_services(reference, near)
        if not matches:
            names = (self.label(s) if "/" in reference else s.name for s in self.services)
            raise unknown_name("service", reference, names, "See them with: runeya service list")
        if len({match.project_id for match in matches}) > 1:
            raise BadRequest(
                f"Several projects have a service named '{reference}'.",
                f"Write {' or '.join(map(self.label, matches))}.",
            )
        return matches[-1]

    def is_personal(self, service: Service) -> bool:
        own = (*self.local.services, *self.local.temporary_services)
        return any(service is each for each in own)

    def file_of(self, service: Service) -> str:
        return LOCAL if self.is_personal(service) else SERVICES

    def syncs(self, service: Service) -> bool:
        chosen = map(self.find_service, self.local.overrides.sync)
        return service.sync or any(service is each for each in chosen)

    def project_of(self, service: Service) -> Project:
        return self.find_project(service.project_id) or self.projects[0]

    def label(self, service: Service) -> str:
        """The shortest name that means only this service."""
        if len(self._services.get(service.name, ())) > 1:
            return f"{self.project_of(service).name}/{service.name}"
        return service.name

    @cached_property
    def _projects(self) -> dict[str, Project]:
        return _by_id_or_name(self.projects)

    @cached_property
    def _environments(self) -> dict[str, Environment]:
        return _by_id_or_name(self.environments)

    @cached_property
    def _parsers(self) -> dict[str, Parser]:
        return _by_id_or_name(self.settings.log_parsers)

    @cached_property
    def _services(self) -> dict[str, list[Service]]:
        index: dict[str, list[Service]] = defaultdict(list)
        for service in self.services:
            project, name = self.project_of(service), service.name
            for reference in {service.id, name, f"{project.name}/{name}", f"{project.id}/{name}"}:
                index[reference].append(service)
        return dict(index)


def _by_id_or_name(records: Iterable[Named]) -> dict[str, Named]:
    listed = list(records)
    return {record.name: record for record in listed} | {record.id: record for record in listed}
