"""Logs as a scrolling view needs them: a stretch of lines, what follows it, and a histogram."""

import re
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from ....core.errors import BadRequest
from ....core.logs.ansi import strip_escapes
from ....core.logs.chunk import LogChunk, Role, Stream
from ....core.logs.query import LogQuery
from ....core.protocol.unit import Unit
from ....core.protocol.wire import Wire
from .search import Search, within_time
from .stack_logs import StackLogs

Seq = Annotated[int, Field(ge=0, lt=2**62)]
Lines = Annotated[int, Field(ge=1, le=5000)]
_BURST = 200  # of each service, ten times a second: more than anyone reads
_LONGEST_SHOWN = 32 * 1024
_LONG_NUMBER = re.compile("[0-9]{16}")


@dataclass(frozen=True)
class Stretch(Search):
    """A search, from the seqs in `start` up to those in `stop`, each by service id."""

    start: dict[str, Seq] = field(default_factory=dict)
    stop: dict[str, Seq] = field(default_factory=dict)

    def query(self, units: list[Unit]) -> LogQuery:
        owners = tuple(unit.id for unit in units)
        return LogQuery(owners, self.filter(), self.start, self.stop, annotate=True)


@dataclass(frozen=True)
class WindowRequest(Stretch):
    """The `last` lines of the stretch, or its `first`."""

    first: Lines | None = None
    last: Lines | None = None


@dataclass(frozen=True)
class HistogramRequest(Stretch):
    bars: Annotated[int, Field(ge=1, le=500)] = 60


@dataclass(frozen=True)
class Window(Wire):
    """Lines, oldest first. `ends` has the first seq of each service that was not looked at."""

    lines: list[dict[str, Any]]
    ends: dict[str, int] = field(default_factory=dict)
    more: bool = False
    unreachable: dict[str, str] = field(default_factory=dict)  # why, by the agent's name


@dataclass(frozen=True)
class Histogram(Wire):
    """Bars of `width` ms from `start` on, each as [lines, warnings, errors]."""

    start: int
    width: int
    bars: list[list[int]]
    levelled_from: int | None = None  # in a large log, earlier warnings may be uncounted


async def window(logs: StackLogs, units: list[Unit], asked: WindowRequest) -> Window:
    if (asked.first is None) == (asked.last is None):
        raise BadRequest("A window needs either `first` or `last`.", "Give one of them.")
    query = replace(asked.query(units), first=asked.first, last=asked.last)
    chunks, summary = await within_time(logs, query)
    return Window(
        _shown(chunks, units), summary["cursors"], summary["more"], summary["unreachable"]
    )


async def follow(
    logs: StackLogs, units: list[Unit], asked: Stretch
) -> AsyncGenerator[Window, None]:
    """What comes after `start`. Of a flood, the newest lines and a count of those skipped."""
    query = replace(asked.query(units), follow=True, burst=_BURST, stop={})
    async with aclosing(logs.follow(query)) as answer:
        async for chunks, summary in answer:
            yield Window(_shown(chunks, units), unreachable=summary["unreachable"])


async def histogram(logs: StackLogs, units: list[Unit], asked: HistogramRequest) -> Histogram:
    _, summary = await within_time(logs, replace(asked.query(units), buckets=asked.bars))
    return Histogram.from_json(summary["histogram"])


async def as_text(
    logs: StackLogs, units: list[Unit], asked: Stretch
) -> AsyncGenerator[bytes, None]:
    labels = {unit.id: unit.label for unit in units}
    query = replace(asked.query(units), filter=replace(asked.filter(), probes=True), annotate=False)
    async with aclosing(logs.stream(query)) as answer:
        async for chunks, summary in answer:
            yield b"".join(_with_heads(chunk, labels[chunk.owner]) for chunk in chunks)
            for agent, why in summary.get("unreachable", {}).items():
                yield f"The lines on the agent '{agent}' are missing. {why}\n".encode()


def _with_heads(chunk: LogChunk, label: str) -> bytes:
    local = datetime.fromtimestamp(chunk.ts / 1e6, UTC).astimezone()
    moment = local.isoformat(timespec="milliseconds")
    head = f"{moment} {label} {'*' if chunk.stream is Stream.SYSTEM else '|'} ".encode()
    return head + strip_escapes(chunk.text[:-1]).replace(b"\n", b"\n" + head) + b"\n"


def _shown(chunks: Iterable[LogChunk], units: list[Unit]) -> list[dict[str, Any]]:
    labels, lines = {unit.id: unit.label for unit in units}, []
    for chunk in chunks:
        label = labels[chunk.owner]
        if chunk.role is Role.SKIPPED:
            place = {"id": chunk.owner, "seq": chunk.seq, "us": chunk.ts}
            lines.append(place | {"service": label, "skipped": chunk.count})
        else:
            lines += map(_shortened, chunk.records(label, for_display=True))
    return lines


def _shortened(line: dict[str, Any]) -> dict[str, Any]:
    """A few lines of a megabyte each would freeze the page. A download has them whole."""
    if (length := len(line["text"])) <= _LONGEST_SHOWN:
        if line["fields"] and _LONG_NUMBER.search(line["text"]):
            line["fields"] = _exact(line["fields"])
        return line
    line.pop("ansi", None)
    return line | {"text": line["text"][:_LONGEST_SHOWN], "fields": None, "length": length}


def _exact(value: Any) -> Any:
    """JavaScript would round a 64-bit id, so it goes as text."""
    if isinstance(value, dict):
        return {key: _exact(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_exact, value))
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value
