"""Why a service fails: asked of the controller or, with the stack down, worked out here."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ...core.errors import BadRequest, Unreachable
from .connection import Client, NotRunning
from .names import resolve_names

if TYPE_CHECKING:
    from ...core.logs.chunk import LogChunk
    from ...core.logs.query import LogQuery
    from ...core.protocol.unit import Unit


def diagnose(client: Client, service: str) -> dict[str, Any]:
    if not service.strip():
        raise BadRequest("The service's name is empty.", "See them with: runeya service list")
    if {"{", "}"} & set(service):  # no route takes these, so it goes by its id
        service = resolve_names(client.data, (service,))[0].service_id
    try:
        return client.get(f"/services/{quote(service, '', errors='replace')}/why")
    except NotRunning:
        return _diagnose_offline(client, service)


def _diagnose_offline(client: Client, service: str) -> dict[str, Any]:
    import asyncio

    from ...controller.observe.diagnosis.context import offline_context
    from ...controller.observe.diagnosis.why import explain
    from ...controller.state.store.state_store import StateStore
    from .log_reader import StackReader

    async def read_log(unit: "Unit", query: "LogQuery") -> list["LogChunk"]:
        warnings: list[str] = []
        with StackReader(client, [unit], query, warnings.append) as reader:
            chunks = list(reader.history())
        if warnings:
            raise Unreachable(warnings[0])
        return chunks

    return asyncio.run(
        explain(offline_context(StateStore(client.data), read_log), service)
    ).to_json()
