"""A search as the API takes it, and its answer a page at a time."""

import asyncio
import base64
import json
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field

from ....core.clock import epoch_ms
from ....core.durations import parse_moment
from ....core.errors import BadRequest, RuneyaError
from ....core.logs.chunk import LogChunk, Role, Stream
from ....core.logs.levels import Level
from ....core.logs.query import LogFilter, LogQuery
from ....core.protocol.unit import Unit
from ....core.protocol.wire import Wire
from .stack_logs import StackLogs

SEARCH_SECONDS = 60


@dataclass(frozen=True)
class Search(Wire):
    """`service` takes services, groups and projects. `since` and `until` are like the flags."""

    service: tuple[str, ...] = ()
    text: str = ""
    grep: str = ""
    ignore_case: bool = False
    level: Level | None = None
    stream: tuple[Stream, ...] = ()
    where: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    raw: bool = False
    exclude: tuple[str, ...] = ()
    trace: str = ""  # a whole id

    def filter(self) -> LogFilter:
        now = epoch_ms()
        since, until = (
            parse_moment(each, now) if each else None for each in (self.since, self.until)
        )
        wanted = LogFilter(
            *(self.text, self.grep, self.ignore_case, self.level, self.stream, self.where),
            since=since,
            until=until,
            raw=self.raw,
            exclude=self.exclude,
        )
        if not self.trace:
            return wanted
        from ....core.traces.ids import parse_trace_id, with_trace

        return with_trace(wanted, parse_trace_id(self.trace, whole=True))


@dataclass(frozen=True)
class PagedSearch(Search):
    context: Annotated[int, Field(ge=0, le=100)] = 0
    limit: Annotated[int, Field(ge=1, le=10_000)] = 200
    cursor: str | None = None


@dataclass(frozen=True)
class Page(Wire):
    """Lines as `runeya logs --json` prints them, newest first. Pass `next` as `cursor` for more."""

    lines: list[dict[str, Any]]
    next: str | None
    unreachable: dict[str, str]  # why an agent's lines are missing, by its name


async def search_page(logs: StackLogs, units: list[Unit], search: PagedSearch) -> Page:
    labels = {unit.id: unit.label for unit in units}
    stop = _read_cursor(search.cursor) if search.cursor else {}
    query = LogQuery(
        tuple(key for key in labels if key in stop or not search.cursor),
        replace(search.filter(), probes=True),
        stop=stop,
        last=search.limit,
        context=search.context,
        annotate=True,
    )
    chunks, summary = await within_time(logs, query)
    stop = dict(summary["cursors"])
    for chunk in chunks:
        if chunk.role is not Role.CONTEXT:
            stop[chunk.owner] = min(stop[chunk.owner], chunk.seq)
    lines = [line for chunk in chunks for line in chunk.records(labels[chunk.owner])]
    more = summary["more"] and any(seq > 1 for seq in stop.values())
    cursor = base64.urlsafe_b64encode(json.dumps(stop).encode()).decode() if more else None
    return Page(lines[::-1], cursor, summary["unreachable"])


async def within_time(logs: StackLogs, query: LogQuery) -> tuple[list[LogChunk], dict[str, Any]]:
    try:
        async with asyncio.timeout(SEARCH_SECONDS):
            chunks, summary = await logs.collect(query)
    except TimeoutError:
        raise RuneyaError(
            f"The search timed out after {SEARCH_SECONDS} s.", "Narrow it by service or by time."
        ) from None
    return chunks, summary


def _read_cursor(cursor: str) -> dict[str, int]:
    try:
        return {key: int(seq) for key, seq in json.loads(base64.urlsafe_b64decode(cursor)).items()}
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise BadRequest("That is no cursor.", "Pass a page's `next`.", field="cursor") from None
