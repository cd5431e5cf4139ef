"""Where each service runs, and how one reaches another: always at its own localhost."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ...core.errors import InvalidState, RuneyaError, unknown_name
from ...core.protocol.spec import CheckType
from ...core.protocol.unit import LOCAL_AGENT
from ..state.config.references import expand
from ..state.config.stack import Stack
from ..state.models.agent import Agent
from ..state.models.service import Service
from .checkout_values import PREFIX, CheckoutValues
from .ports import PortTable, forwarded_port

_ADDRESS = re.compile(r"services\.(?P<service>.+?)\.(?P<part>port|url|namedUrl|host|ports\.(?:.+))")
_LOOPBACK_PORT = re.compile(r"((?<![\w-])(?:localhost|127\.0\.0\.1|\[::1\]):)([0-9]{1,5})\b")
_SCHEME_AND_PORT = re.compile(r"(?:(https?)://)?[^/?#]*?(?::(\d+|\{\{.*?\}\}))?(?:[/?#]|$)", re.I)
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
    def __init__(
        self, stack: Stack, ports: PortTable, checkout: CheckoutValues, side: str | None = None
    ) -> None:
        """With `side`, every service sees addresses as if it ran on that agent's machine."""
        self.ports = ports
        self.checkout = checkout
        self.side = side
        self.named_urls: dict[str, str] | None = None  # by service id; None where no proxy is
        self._stack = stack
        self._urls: dict[tuple[str, str], str] = {}  # by replica, and the agent that sees it
        self._mentions: dict[str, set[str]] = defaultdict(set)
        self._url_mentions: dict[str, set[str]] = defaultdict(set)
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

    def checkout_of(self, service: Service) -> CheckoutValues:
        """Give the checkout that a service runs in. A shared one outlives any worktree."""
        return self.checkout.main if service.shared else self.checkout

    def remote_agent(self, service: Service) -> Agent | None:
        if (name := self.agent_name(service)) == LOCAL_AGENT:
            return None
        if agent := self._stack.find_agent(name):
            return agent
        known = [LOCAL_AGENT, *(agent.name for agent in self._stack.agents)]
        fix = (
            "Run 'runeya agent add NAME URL', or 'runeya agent place SERVICE local' to run it here."
        )
        error = unknown_name("agent", name, known, fix)
        raise RuneyaError(error.message, error.fix, field="agentId")

    def mentioned_by(self, unit_id: str) -> set[str]:
        """The replicas whose addresses have been filled in for this one, also by way of a url."""
        found, todo = set[str](), list(self._mentions.get(unit_id, ()))
        while todo:
            if (each := todo.pop()) not in found:
                found.add(each)
                todo += self._url_mentions.get(each, ())
        return found

    def fill(self, text: str, viewer: Replica) -> str:
        """`text` with its addresses filled in, and all else left as written."""
        return expand(text, lambda r: self.resolve(r.name, viewer) if r.is_address else r.written)

    def resolve(self, name: str, viewer: Replica) -> str:
        return self._resolve(name, viewer, self.side or self.agent_name(viewer.service), ())

    def port(
        self, replica: Replica, name: str | None = None, seen_from: str | None = None
    ) -> int | None:
        """On the machine of the agent `seen_from`, or else on the replica's own."""
        numbers = self.ports.numbers(replica.service, replica.index)
        pairs = zip(self.ports.declared(replica.service), numbers, strict=True)
        found = next((number for port, number in pairs if name in (None, port.name)), None)
        return self._seen(replica, found, seen_from) if found and seen_from else found

    def host(self, replica: Replica) -> str:
        return "localhost"

    def url(self, target: Replica, seen_from: str, trail: tuple[Replica, ...] = ()) -> str | None:
        if target.service.url:
            return self._written_url(target, target.service.url, seen_from, trail)
        port = self.port(target, seen_from=seen_from)
        return f"{self._checked_scheme(target) or 'http'}://localhost:{port}" if port else None

    def known_url(self, target: Replica, seen_from: str) -> str | None:
        """Give the url only if the service states its scheme. A port alone may be a database's."""
        known = target.service.url or self._checked_scheme(target)
        return self.url(target, seen_from) if known else None

    def _checked_scheme(self, target: Replica) -> str | None:
        """Find the scheme in which the service's health check asks its first port."""
        check, declared = target.service.health_check, self.ports.declared(target.service)
        if not (check and declared and check.type is CheckType.HTTP):
            return None
        scheme, port = "http", check.port or "{{port}}"
        if check.url and not check.url.startswith("/"):
            if not (written := _SCHEME_AND_PORT.match(check.url)):
                return None
            scheme = (written[1] or scheme).lower()
            port = written[2] or ("443" if scheme == "https" else "80")
        first, own = declared[0], f"services.{target.service.name}."
        names = ("port", first.name, f"ports.{first.name}", str(first.port), str(self.port(target)))
        return scheme if port.strip("{} ").removeprefix(own) in names else None

    def _resolve(self, name: str, writer: Replica, side: str, trail: tuple[Replica, ...]) -> str:
        if name.startswith(PREFIX):
            return self.checkout_of(writer.service).resolve(name)
        target, part = writer, name
        if name.startswith("service"):
            if not (address := _ADDRESS.fullmatch(name)):
                raise InvalidState(
                    f"{{{{{name}}}}} is not an address.",
                    "Write {{services.NAME.port}}, or end it in .ports.PORTNAME, .url, "
                    ".namedUrl or .host.",
                )
            target, part = self._replica(address["service"], writer, name), address["part"]
            (self._url_mentions if trail else self._mentions)[writer.id].add(target.id)
        if part == "host":
            return self.host(target)
        if part == "namedUrl" and self.named_urls is not None:
            if target.service.id not in self.named_urls:
                raise InvalidState(
                    f"{{{{{name}}}}} is not defined: '{target.service.name}' does not look like "
                    "an HTTP service.",
                    'If it is one, give it a port named "http".',
                )
            return self.named_urls[target.service.id]
        if part in ("url", "namedUrl"):
            found = self.url(target, side, trail)
        else:
            found = self.port(target, None if part == "port" else part.removeprefix("ports."), side)
        if found is None:
            lacks = f"port named '{part[6:]}'" if part.startswith("ports.") else "ports"
            raise InvalidState(
                f"{{{{{name}}}}} is not defined: '{target.service.name}' has no {lacks}.",
                'Add to its "ports"; "auto" picks a free one.',
            )
        return str(found)

    def _seen(self, replica: Replica, port: int, side: str) -> int:
        if self.agent_name(replica.service) == side:
            return port
        return forwarded_port(self._stack.local.forwarded_ports, side, replica.id, port)

    def _written_url(
        self, target: Replica, text: str, side: str, trail: tuple[Replica, ...]
    ) -> str:
        if (target.id, side) not in self._urls:
            if len(trail) > _LONGEST_URL_CHAIN or any(step.id == target.id for step in trail):
                path = " -> ".join(step.service.name for step in (*trail, target))
                raise InvalidState(
                    f"The urls refer to each other in a cycle, or too deeply: {path}.",
                    "Write one of them with {{port}} instead.",
                )
            trail = (*trail, target)
            self._urls[target.id, side] = expand(
                _LOOPBACK_PORT.sub(lambda m: f"{m[1]}{self._seen(target, int(m[2]), side)}", text),
                lambda r: self._resolve(r.name, target, side, trail) if r.is_address else r.written,
            )
        return self._urls[target.id, side]

    def _replica(self, name: str, viewer: Replica, reference: str) -> Replica:
        try:
            return find_replica(self._stack, name, viewer.service)
        except RuneyaError as error:
            message = f"{{{{{reference}}}}} is not defined. {error.message}"
            raise InvalidState(message, error.fix) from None
