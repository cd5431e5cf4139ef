"""From a service's `healthCheck`, or its lack of one, to what the agent probes."""

import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from ...core.errors import InvalidState
from ...core.protocol.spec import Check, CheckType, Kind
from ..state.config.references import Reference, expand
from ..state.models.health_check import HealthCheck
from .addresses import Addresses, Replica
from .commands import side_command_words


def plan_check(replica: Replica, addresses: Addresses) -> Check | None:
    written = replica.service.health_check
    if written is None:
        port = addresses.port(replica) if replica.service.kind is Kind.SERVICE else None
        if replica.service.is_container and replica.service.kind is Kind.SERVICE:
            return Check(CheckType.CONTAINER, port=port or 0, timeout_ms=10_000)
        return Check(CheckType.TCP, port=port, backs_off=True) if port else None
    if written.type is CheckType.NONE:
        return None
    check = Check(
        written.type,
        interval_ms=written.interval,
        timeout_ms=written.timeout,
        initial_delay_ms=written.initial_delay,
        retries=written.retries,
        restart=written.restart,
        backs_off="interval" not in written.model_fields_set,
    )
    if written.type is CheckType.CONTAINER:
        return replace(check, port=_port(written, replica, addresses) or 0)
    if written.type is CheckType.EXEC:
        return replace(check, argv=side_command_words(written.command or "", replica, addresses))
    if written.type is CheckType.LOG:
        return replace(check, pattern=_pattern(written.pattern or "", replica, addresses))
    url = check_url(written, replica, lambda: _port(written, replica, addresses), addresses)
    host, port = _endpoint(url, http=written.type is CheckType.HTTP)
    if written.type is CheckType.TCP:
        return replace(check, host=host, port=port)
    statuses = tuple(written.expected_status)
    return replace(check, url=url, method=written.method, expected_status=statuses)


def _pattern(pattern: str, replica: Replica, addresses: Addresses) -> str:
    def literally(reference: Reference) -> str:
        if not reference.is_address:
            return reference.written
        return re.escape(addresses.resolve(reference.name, replica))

    return expand(pattern, literally)


def check_url(
    check: HealthCheck, replica: Replica, find_port: Callable[[], object], addresses: Addresses
) -> str:
    """`find_port` is asked only where the check gives no whole url."""
    path = "/" + addresses.fill(check.path, replica).removeprefix("/")
    url = addresses.fill(check.url or "", replica)
    if url.startswith("/"):
        url, path = "", url
    if not url:
        port = find_port()
        url = f"localhost:{port}" if port else addresses.fill(replica.service.url or "", replica)
    url = url if "://" in url else f"http://{url}"
    return url.rstrip("/") + path if path != "/" or url.count("/") == 2 else url


def _port(check: HealthCheck, replica: Replica, addresses: Addresses) -> int | None:
    if check.port is None:
        return addresses.port(replica)
    wanted = addresses.fill(check.port, replica).strip()
    if not re.fullmatch("[0-9]{1,5}", wanted):
        return int(addresses.resolve(f"ports.{wanted}", replica))
    # A declared port moves with the replica and with a personal override, and so does its check.
    declared = [port.port for port in replica.service.ports]
    if wanted == check.port and int(wanted) in declared:
        return addresses.ports.numbers(replica.service, replica.index)[declared.index(int(wanted))]
    return int(wanted)


def _endpoint(url: str, *, http: bool) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}.get(parts.scheme)
        port = usual if parts.port is None else parts.port
        if parts.hostname and port and (usual or not http) and "{{" not in url:
            return parts.hostname, port
    except ValueError:
        pass
    raise InvalidState(
        "The healthCheck has no valid address to probe.",
        'Give it a "port" from 1 to 65535, or a "url" such as http://localhost:{{port}}/health. '
        "Variables are not filled in there.",
        field="healthCheck",
    )
