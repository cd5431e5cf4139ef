"""runeya events"""

import json
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from ...core.errors import RuneyaError
from ...core.logs.ansi import keep_only_colours
from ..arguments.options import ALL, Count, follow_option, json_option
from ..client.connection import Client, find_stack
from ..views.output import result

if TYPE_CHECKING:
    from ...controller.state.events import Event

TOOL_CALL = "mcp_tool_call"
_HEADLINE = ("status", "health", "operation", "kind", "agent", "channel", "environment")
_DETAIL = ("reason", "title", "text", "message")


@click.command()
@follow_option
@click.option("-n", "--lines", type=Count(), default="100", help="The last N.  [default: 100]")
@json_option
def events(follow: bool, lines: int, as_json: bool) -> None:
    """Print what has happened: starts, crashes, health and edits.

    \b
    Examples:
      runeya events -n 20
      runeya events -f --json
    """
    from ...controller.state.events import read_events

    client = Client(find_stack())
    path = client.data.events
    _refuse_an_old_layout(client)
    revive(client)
    seen = max((event.seq for event in read_events(path, last=1)), default=0)
    found = read_events(path, last=None if lines == ALL else lines)
    with suppress(KeyboardInterrupt):
        while True:
            for event in found:
                result(json.dumps(event.to_json()) if as_json else _describe(event))
                seen = max(seen, event.seq)
            if not follow:
                return
            time.sleep(0.1)
            revive(client)
            found = read_events(path, after=seen)


def revive(client: Client) -> None:
    """The agent holds what happened while the controller was dead."""
    if not client.runtime.controller.holder() and client.runtime.has_remains():
        with suppress(RuneyaError):
            client.get("/services")


def _refuse_an_old_layout(client: Client) -> None:
    """A stack that runs has events, whatever the files hold."""
    if not client.runtime.is_live():
        from ...controller.state.store.document import refuse_single_project
        from ...controller.state.store.folder import StateFolder

        refuse_single_project(StateFolder(client.data))


def _describe(event: "Event") -> str:
    clock = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event.ts / 1000))
    kind = click.style(event.type.ljust(22), fg="cyan")
    return f"{click.style(clock, dim=True)}  {kind}  {summarise(event)}"


def summarise(event: "Event") -> str:
    payload = event.payload
    words = [payload.get("service"), *map(payload.get, _HEADLINE), *payload.get("services", ())]
    if event.type == TOOL_CALL:
        words = _tool_call(payload)
    if payload.get("count", 1) > 1:
        words.append(f"({payload['count']:,} of them)")
    detail = next((str(payload[key]) for key in _DETAIL if payload.get(key)), "")
    said = ": ".join(filter(None, [" ".join(map(str, filter(None, words))), detail]))
    return keep_only_colours(said.encode(errors="replace")).decode().replace("\n", " ")


def _tool_call(payload: dict[str, Any]) -> list[str | None]:
    given = payload.get("arguments", {}).items()
    listed = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in given)
    conversation = payload.get("conversationId")
    return [
        f"{payload.get('tool')}({listed})",
        conversation and f"in conversation {conversation[:8]}",
        f"→ {payload.get('outcome')}",
    ]
