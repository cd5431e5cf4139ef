"""runeya why"""

import os
import shlex
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from ...core.errors import BadRequest, Unreachable
from ..client import Client, NotRunning, find_stack
from ..names import complete_names, resolve_names
from ..output import json_option, note, print_json, result

if TYPE_CHECKING:
    from ...core.logs.excerpt import Excerpt
    from ...core.logs.query import LogQuery
    from ...core.unit import Unit


@click.command()
@click.argument("service", shell_complete=complete_names)
@json_option
def why(service: str, as_json: bool) -> None:
    """Explain why a service fails or waits, and how to mend it.

    It follows the dependencies to the root, and shows how that one ended, the log lines that
    tell, and what has changed since its last good run. It works with the stack down too.

    \b
    Examples:
      runeya why web
      runeya why web --json | jq -r .fix
    """
    if not service.strip():
        raise BadRequest("The service's name is empty.", "See them with: runeya service list")
    client = Client(find_stack())
    if {"{", "}"} & set(service):  # no route takes these, so it goes by its id
        service = resolve_names(client.data, (service,))[0].service_id
    try:
        diagnosis = client.get(f"/services/{quote(service, '', errors='replace')}/why")
    except NotRunning:
        diagnosis = _at_rest(client, service)
    if as_json:
        return print_json(diagnosis)
    from ..diagnosis_view import describe

    result(describe(diagnosis))
    return None if diagnosis["ok"] else _offer_ai(diagnosis["service"])


def _offer_ai(service: str) -> None:
    from ...controller.ai.tools.finding import survey_tools

    if any(row.installed for row in survey_tools(os.environ)):
        note(click.style(f"To ask an AI: runeya chat --about {shlex.quote(service)}", dim=True))


def _at_rest(client: Client, service: str) -> dict[str, Any]:
    import asyncio

    from ...controller.diagnosis.scene import scene_at_rest
    from ...controller.diagnosis.why import explain
    from ...controller.state.store import StateStore
    from ..stack_reader import StackReader

    async def read_log(unit: "Unit", query: "LogQuery") -> list["Excerpt"]:
        warnings: list[str] = []
        with StackReader(client, [unit], query, warnings.append) as reader:
            excerpts = list(reader.history())
        if warnings:
            raise Unreachable(warnings[0])
        return excerpts

    return asyncio.run(explain(scene_at_rest(StateStore(client.data), read_log), service)).to_json()
