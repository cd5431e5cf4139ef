"""The traces tool."""

from typing import Any

import click

from ..client.connection import Client
from ..client.traces import list_traces, read_trace
from ..commands.traces import HOW_TO_TRACE
from ..views import traces as view
from .answers import STACK_IS_DOWN, Setting, clip, fitting, flat, paragraphs
from .arguments import LogArguments, TraceArguments
from .log_tool import logs

_ROOM = 5000  # for each of the list, the waterfall and the lines


def traces(setting: Setting, given: TraceArguments) -> str:
    client = Client(setting.data)
    down = not client.runtime.is_live() and STACK_IS_DOWN
    if given.id:
        return paragraphs(down, _describe(setting, client, given.id))
    names = tuple(given.services)
    found = list_traces(client, names, given.errors, given.slower_than, given.slowest, given.limit)
    if not (summaries := _masked(setting, found["traces"])):
        filtered = names or given.errors or given.slower_than
        return paragraphs(down, "No trace matches." if filtered else HOW_TO_TRACE)
    rows = [" | ".join(cells) for cells in (view.HEADER, *map(view.cells, summaries))]
    first = (
        given.errors and f"\nThe first of them:\n{_describe(setting, client, summaries[0]['id'])}"
    )
    return paragraphs(down, _fitted(rows), first)


def _describe(setting: Setting, client: Client, written: str) -> str:
    trace = _masked(setting, read_trace(client, written))
    failing = [span for span in trace["spans"] if span["id"] == trace["failingSpan"]]
    attributes = [f"{key}={value}" for span in failing for key, value in span["attributes"].items()]
    lines = logs(setting, LogArguments(trace=trace["summary"]["id"], limit=12))
    return paragraphs(
        _fitted(list(view.waterfall(trace))),
        click.unstyle("\n".join(view.failure(trace))),
        bool(attributes) and f"Its attributes: {flat(clip(', '.join(attributes), 1000))}",
        "The lines with this trace's id:",
        lines,
    )


def _fitted(lines: list[str]) -> str:
    kept = fitting(map(click.unstyle, lines), _ROOM)
    return paragraphs(
        *kept, len(kept) < len(lines) and f"[{len(lines) - len(kept)} rows were cut.]"
    )


def _masked(setting: Setting, value: Any) -> Any:
    """Mask what has become a secret since it was stored, before any of it is cut."""
    if isinstance(value, dict):
        return {key: _masked(setting, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_masked(setting, each) for each in value]
    return setting.mask_around_names(value) if isinstance(value, str) else value
