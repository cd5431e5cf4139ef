"""Why a service fails: asked of the controller or, with the stack down, worked out here."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..core.errors import BadRequest, Unreachable
from .client import Client, NotRunning
from .names import resolve_names

if TYPE_CHECKING:
    from ..core.logs.excerpt import Excerpt
    from ..core.logs.query import LogQuery
    from ..core.unit import Unit


def diagnose(client: Client, service: str) -> dict[str, Any]:
    if not service.strip():
        raise BadRequest("The service's name is empty.", "See them with: runeya service list")
    if {"{", "}"} & set(service):  # no route takes these, so it goes by its id
        service = resolve_names(client.data, (service,))[0].service_id
    try:
        return client.get(f"/services/{quote(service, '', errors='replace')}/why")
    except NotRunning:
        return _at_rest(client, service)


def _at_rest(client: Client, service: str) -> dict[str, Any]:
    import asyncio

    from ..controller.diagnosis.scene import scene_at_rest
    from ..controller.diagnosis.why import explain
    from ..controller.state.store import StateStore
    from .stack_reader import StackReader

    async def read_log(unit: "Unit", query: "LogQuery") -> list["Excerpt"]:
        warnings: list[str] = []
        with StackReader(client, [unit], query, warnings.append) as reader:
            excerpts = list(reader.history())
        if warnings:
            raise Unreachable(warnings[0])
        return excerpts

    return asyncio.run(explain(scene_at_rest(StateStore(client.data), read_log), service)).to_json()
