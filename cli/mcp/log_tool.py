"""The logs tool."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...core.clock import epoch_ms
from ...core.durations import parse_moment
from ...core.errors import BadRequest
from ...core.logs.chunk import LogChunk, Role, Stream
from ...core.logs.levels import Level
from ...core.logs.query import LogFilter, LogQuery
from ..client.connection import Client
from ..client.log_reader import StackReader
from ..client.names import applied_units, logged_units
from ..client.traces import narrow_to_trace
from ..commands.logs import catch_up
from ..views.output import warn
from .answers import STACK_IS_DOWN, Setting, clip, fitting, flat, moment, paragraphs
from .arguments import LogArguments


class _Line(NamedTuple):
    seq: int
    matches: bool
    shortened: bool
    shown: str


def logs(setting: Setting, given: LogArguments) -> str:
    client = Client(setting.data)
    units = logged_units(client.data, tuple(given.services))
    if (
        given.before
        and len(present := [u for u in units if u.id in applied_units(client.data)]) == 1
    ):
        units = present
    labels = {unit.id: unit.label for unit in units}
    if given.before and len(units) != 1:
        raise BadRequest(
            "Lines are numbered service by service, so 'before' needs exactly one.",
            "Name one service or replica, or pass 'until'.",
        )
    asked = _filter_of(given)
    query = LogQuery(
        *(tuple(labels), narrow_to_trace(client, asked, given.trace) if given.trace else asked),
        stop=dict.fromkeys(labels, given.before) if given.before else {},
        last=given.limit + 1,  # the spare one proves that there are more
        context=given.context,
    )
    is_down = not client.runtime.is_live()
    catch_up(client)
    with StackReader(client, units, query, warn) as reader:
        found = list(_lines(setting, reader.history(), labels, given))
    matches = [at for at, line in enumerate(found) if line.matches]
    wanted = found[matches[0] + 1 :] if len(matches) > given.limit else found
    kept = wanted[len(wanted) - len(fitting(line.shown for line in reversed(wanted))) :]
    return paragraphs(
        is_down and f"{STACK_IS_DOWN} These are its stored logs.",
        len(kept) < len(found) and _how_to_go_back(kept, len(units)),
        "\n".join(line.shown for line in kept) or "No line matches.",
        any(line.shortened for line in kept) and "[Long lines were cut. For more, raise width.]",
    )


def _filter_of(given: LogArguments) -> LogFilter:
    return LogFilter(
        *(given.text, given.regex, given.ignore_case, given.level and Level(given.level)),
        where=tuple(given.where),
        exclude=(given.exclude,) if given.exclude else (),
        since=parse_moment(given.since, epoch_ms()) if given.since else None,
        until=parse_moment(given.until, epoch_ms()) if given.until else None,
    )


def _lines(
    setting: Setting, chunks: Iterable[LogChunk], labels: Mapping[str, str], given: LogArguments
) -> Iterator[_Line]:
    for chunk in chunks:
        own = chunk.stream is Stream.SYSTEM
        bar = "-" if chunk.role is Role.CONTEXT else "*" if own else "|"
        for record in chunk.records(labels[chunk.owner]):
            text = setting.mask(record["text"])  # for what has become a secret since it was stored
            head = f"{moment(record['ts'])} {record['service']} #{record['seq']} {bar}"
            shown = f"{head} {flat(clip(text, given.width, _start_of_interest(text, given)))}"
            yield _Line(record["seq"], chunk.role is Role.MATCH, len(text) > given.width, shown)


def _start_of_interest(text: str, given: LogArguments) -> int:
    """Of a long line, the part to show is the one with what was searched for."""
    at = text.lower().find(given.text.lower()) if given.ignore_case else text.find(given.text)
    return max(0, at - given.width // 4) if at + len(given.text) > given.width else 0


def _how_to_go_back(kept: list[_Line], services: int) -> str:
    seq = next((line.seq for line in kept if line.matches), kept[0].seq if kept else 1)
    way = f"pass before={seq}" if services == 1 else "pass until, or one service and before=#"
    return f"[Older matches were cut. Narrow the search or, for the next page, {way}.]"
