"""Which services have a hostname, and what it is."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from ...core.protocol.spec import CheckType, Kind
from ...core.protocol.status import may_serve_http
from ..state.checkouts.naming import dns_label, with_suffix
from ..state.config.stack import Stack
from ..state.models.process_fields import Port
from ..state.models.service import Service

DASHBOARD = "runeya"

# Asking a port whether it speaks HTTP would put errors in a database's log, so we go by name.
_NOT_HTTP = re.compile(
    r"postgres(ql)?|postgis|postmaster|pg_ctl|pgbouncer|mysqld?(_safe)?|mariadbd?|mongo(db?|s)?"
    r"|(redis|valkey|keydb)(-server)?|memcached|rabbitmq(-server)?|nats(-server)?|mosquitto"
    r"|kafka(-server-start(\.sh)?)?|cassandra|cockroach|sqlservr|sshd"
)


@dataclass(frozen=True, slots=True)
class Site:
    hostname: str
    port_index: int = 0  # among its declared ports
    is_certain: bool = False  # its definition says that it speaks HTTP
    on_demand: bool = False
    idle_timeout_ms: int | None = None
    clash: str | None = None  # who has the hostname that it would have had


def is_not_http(program: str) -> bool:
    return bool(_NOT_HTTP.fullmatch(os.path.basename(program).partition(":")[0]))


def plan_sites(
    stack: Stack, domain: str, ports_of: Callable[[Service], list[Port]]
) -> dict[str, Site]:
    """Give the sites by service id. Of services with one label, the first that fits it keeps it."""
    sites, holders = {}, {DASHBOARD: "the dashboard"}
    for service in sorted(stack.services, key=lambda each: dns_label(each.name) != each.name):
        ports, check = ports_of(service), service.health_check
        named = [index for index, port in enumerate(ports) if port.name == "http"]
        scheme = (service.url or "").lower().partition("://")
        checks_http = bool(check and check.type is CheckType.HTTP)
        is_certain = bool(named) or scheme[0] == "http" or checks_http
        other_scheme = (scheme[1] and scheme[0] != "http") or (
            check and checks_http and (check.url or "").lower().startswith("https:")
        )
        if service.kind is not Kind.SERVICE or (other_scheme and not named):
            continue
        if not (is_certain or service.on_demand) and _looks_like_a_database(service, ports):
            continue
        label = dns_label(service.name)
        if clash := holders.get(label):
            label = with_suffix(label, service.id)
        holders[label] = f"'{stack.label(service)}'"
        sites[service.id] = Site(
            f"{label}.{domain}",
            named[0] if named else 0,
            is_certain,
            service.on_demand,
            service.idle_timeout_ms,
            clash,
        )
    return sites


def _looks_like_a_database(service: Service, ports: list[Port]) -> bool:
    words = [word.strip("'\"") for word in service.command.split()] or [""]
    programs = words if words[0] in ("docker", "podman", "exec") else words[:1]
    fixed = [port.port for port in ports[:1] if isinstance(port.port, int)]
    return any(map(is_not_http, programs)) or not all(map(may_serve_http, fixed))
