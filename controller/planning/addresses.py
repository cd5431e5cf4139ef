"""Where each service runs, and how one reaches another."""

import re
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from ...core.errors import InvalidState, RuneyaError, unknown_name
from ...core.models.agent import Agent
from ...core.models.service import Service
from ...core.unit import LOCAL_AGENT
from ..state.stack import Stack
from .ports import PortTable
from .references import expand

_ADDRESS = re.compile(r"services\.(?P<service>.+?)\.(?P<part>port|url|host|ports\.(?:.+))")
_LOOPBACK_HOST = re.compile(r"(?<=[/@])(?:localhost|127\.0\.0\.1|\[::1\])(?=[:/]|$)")
_LONGEST_URL_CHAIN = 32


@dataclass(frozen=True, slots=True, eq=False)
class Replica:
    service: Service
    index: int  # from 0

    @property
    def suffix(self) -> str:
        return f".{self.index + 1}" if self.service.replicas > 1 else ""

    @property
    def id(self) -> str:
        return self.service.id + self.suffix


def find_replica(stack: Stack, name: str, near: Service | None = None) -> Replica:
    """A service's own name means its first replica."""
    stem, _, number = name.rpartition(".")
    if number.isdecimal() and not stack.matching_services(name, near):
        service = stack.find_service(stem, near)
        if service and 1 <= int(number) <= service.replicas:
            return Replica(service, int(number) - 1)
    return Replica(stack.service(name, near), 0)


class Addresses:
    def __init__(self, stack: Stack, ports: PortTable) -> None:
        self.ports = ports
        self._stack = stack
        self._urls: dict[str, str] = {}
        self._personal_agents = {
            service.id: agent
            for name, agent in stack.local.overrides.agents.items()
            if (service := stack.find_service(name))
        }

    def agent_name(self, service: Service) -> str:
        wanted = self._personal_agents.get(service.id, service.agent_id) or LOCAL_AGENT
        agent = self._stack.find_agent(wanted) if wanted != LOCAL_AGENT else None
        if agent is None:
            return wanted
        return LOCAL_AGENT if agent is self._stack.local_agent else agent.name

    def remote_agent(self, service: Service) -> Agent | None:
        if (name := self.agent_name(service)) == LOCAL_AGENT:
            return None
        if agent := self._stack.find_agent(name):
            return agent
        known = [LOCAL_AGENT, *(agent.name for agent in self._stack.agents)]
        fix = "Add it to agents.json, or remove agentId to run the service on this machine."
        error = unknown_name("agent", name, known, fix)
        raise RuneyaError(error.message, error.fix, field="agentId")

    def fill(self, text: str, viewer: Replica, trail: tuple[Replica, ...] = ()) -> str:
        """`text` with its addresses filled in, and all else left as written."""
        return expand(
            text, lambda r: self.resolve(r.name, viewer, trail) if r.is_address else r.written
        )

    def resolve(self, name: str, viewer: Replica, trail: tuple[Replica, ...] = ()) -> str:
        target, part = viewer, name
        if name.startswith("service"):
            if not (address := _ADDRESS.fullmatch(name)):
                raise InvalidState(
                    f"{{{{{name}}}}} is not an address.",
                    "Write {{services.NAME.port}}, or end it in .ports.PORTNAME, .url or .host.",
                )
            target, part = self._replica(address["service"], viewer, name), address["part"]
        if part == "host":
            return self._host(target.service, self.agent_name(viewer.service))
        if part == "url":
            found = self.url(target, self.agent_name(viewer.service), trail)
        else:
            found = self.port(target, None if part == "port" else part.removeprefix("ports."))
        if found is None:
            lacks = f"port named '{part[6:]}'" if part.startswith("ports.") else "ports"
            raise InvalidState(
                f"{{{{{name}}}}} is not defined: '{target.service.name}' has no {lacks}.",
                'Add to its "ports"; "auto" picks a free one.',
            )
        return str(found)

    def port(self, replica: Replica, name: str | None = None) -> int | None:
        numbers = self.ports.numbers(replica.service, replica.index)
        pairs = zip(self.ports.declared(replica.service), numbers, strict=True)
        return next((number for port, number in pairs if name in (None, port.name)), None)

    def url(self, target: Replica, seen_from: str, trail: tuple[Replica, ...] = ()) -> str | None:
        if target.service.url:
            url = self._written_url(target, target.service.url, trail)
        elif port := self.port(target):
            url = f"http://localhost:{port}"
        else:
            return None
        host = self._host(target.service, seen_from)
        return url if host == "localhost" else _LOOPBACK_HOST.sub(lambda _: host, url, count=1)

    def _written_url(self, target: Replica, text: str, trail: tuple[Replica, ...]) -> str:
        if target.id not in self._urls:
            if len(trail) > _LONGEST_URL_CHAIN or any(step.id == target.id for step in trail):
                path = " -> ".join(step.service.name for step in (*trail, target))
                raise InvalidState(
                    f"The urls refer to each other in a cycle, or too deeply: {path}.",
                    "Write one of them with {{port}} instead.",
                )
            self._urls[target.id] = self.fill(text, target, (*trail, target))
        return self._urls[target.id]

    def _host(self, service: Service, seen_from: str) -> str:
        if self.agent_name(service) == seen_from:
            return "localhost"
        agent = self.remote_agent(service)
        host = (urlsplit(agent.url).hostname or "") if agent else socket.gethostname()
        return f"[{host}]" if ":" in host else host

    def _replica(self, name: str, viewer: Replica, reference: str) -> Replica:
        try:
            return find_replica(self._stack, name, viewer.service)
        except RuneyaError as error:
            message = f"{{{{{reference}}}}} is not defined. {error.message}"
            raise InvalidState(message, error.fix) from None
