"""Traces: asked of the controller or, with the stack down, read from the store."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from ...core.logs.query import LogFilter
from ...core.traces.ids import parse_trace_id, with_trace
from ..views.output import warn
from .connection import Client, NotRunning

if TYPE_CHECKING:
    from ...controller.observe.traces.reading import Traces


def list_traces(
    client: Client,
    names: tuple[str, ...],
    errors: bool,
    slower_ms: float,
    slowest: bool,
    limit: int,
) -> dict[str, Any]:
    query = {"errors": errors, "slowerThan": slower_ms, "slowest": slowest, "limit": limit}
    with suppress(NotRunning):
        return _ask(
            client, f"/traces?{urlencode(query | {'service': names}, True, errors='replace')}"
        )
    from .names import resolve_names

    units = [unit.id for unit in resolve_names(client.data, names)] if names else []
    found = _stored(client).latest(
        units, errors=errors, slower_than=slower_ms, slowest=slowest, limit=limit
    )
    return found.to_json()


def read_trace(client: Client, written: str) -> dict[str, Any]:
    with suppress(NotRunning):
        return _ask(client, f"/traces/{parse_trace_id(written)}")
    return _stored(client).one(written).to_json()


def narrow_to_trace(client: Client, wanted: LogFilter, written: str) -> LogFilter:
    return with_trace(wanted, _stored(client).whole_id(written))


def _stored(client: Client) -> "Traces":
    from ...controller.observe.traces.reading import Traces

    return Traces(client.data)


def _ask(client: Client, path: str) -> dict[str, Any]:
    answer = client.get(path)
    for agent, why in answer["unreachable"].items():
        warn(f"The latest spans from '{agent}' may be missing. {why}")
    return answer
