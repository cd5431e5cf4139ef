"""runeya logs"""

import sys
from contextlib import suppress

import click

from ...core.clock import epoch_ms
from ...core.durations import parse_moment
from ...core.errors import BadRequest, RuneyaError
from ...core.logs.levels import Level
from ..arguments.options import ALL, Count, follow_option, json_option
from ..client.connection import Client, find_stack
from ..client.names import logged_units, names_argument
from ..views.output import note, warn

_DEFAULT_LINES = 200


class _LevelName(click.Choice):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        word = str(choice).lower()
        return {"warning": "warn", "err": "error", "critical": "fatal"}.get(word, word)


@click.command()
@names_argument
@follow_option
@click.option("-n", "--lines", type=Count(), help="The last N.  [default: 200; all in a search]")
@click.option("--since", metavar="TIME", help="From 10m, 2h, 14:05 or an ISO date on.")
@click.option("--until", metavar="TIME", help="Up to that time.")
@click.option(
    "-g", "--grep", metavar="REGEX", default="", help="Lines that match this regular expression."
)
@click.option("-F", "--text", metavar="TEXT", default="", help="Lines that contain this as it is.")
@click.option(
    "-x",
    "--exclude",
    metavar="REGEX",
    multiple=True,
    help="Leave out lines that match. Repeatable.",
)
@click.option("-i", "--ignore-case", is_flag=True, help="For --grep, --text and --exclude.")
@click.option(
    "--level",
    type=_LevelName([level.value for level in Level]),
    help="Lines of this level or worse.",
)
@click.option(
    "--stream",
    "streams",
    multiple=True,
    type=click.Choice(["stdout", "stderr", "system"]),
    help="Only this stream. Repeatable.",
)
@click.option(
    "--where",
    multiple=True,
    metavar="FIELD=VALUE",
    help="Filter by a field. Also != > >= < <= and ~.",
)
@click.option("--trace", metavar="ID", help="Lines that carry this trace's id.")
@click.option(
    "-C",
    "--context",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Also print N lines around each match.",
)
@click.option("--raw", is_flag=True, help="Lines as they were before parsers, none folded.")
@click.option("--plain", is_flag=True, help="The services' own text alone.")
@json_option
def logs(
    names: tuple[str, ...],
    follow: bool,
    lines: int | None,
    since: str | None,
    until: str | None,
    grep: str,
    text: str,
    exclude: tuple[str, ...],
    ignore_case: bool,
    level: str | None,
    streams: tuple[str, ...],
    where: tuple[str, ...],
    trace: str | None,
    context: int,
    raw: bool,
    plain: bool,
    as_json: bool,
) -> None:
    """Print or search logs, merged by time. It works with nothing running.

    \b
    Examples:
      runeya logs -f api worker
      runeya logs --level error --since 1h -C 3
      runeya logs api --where status=500 --json
      runeya logs api --plain -n all > api.log
    """
    from ...controller.plan.selection import select
    from ...core.logs.chunk import Stream
    from ...core.logs.query import LogFilter, LogQuery
    from ..client.log_reader import StackReader
    from ..views.logs import JsonView, LogView, PlainView

    if follow and until:
        raise BadRequest("--until and --follow don't go together.", "Leave one out.")
    wanted = LogFilter(
        *(text, grep, ignore_case, Level(level) if level else None),
        streams=tuple(map(Stream, streams or (("stdout", "stderr") if plain else ()))),
        where=where,
        since=parse_moment(since, epoch_ms()) if since else None,
        until=parse_moment(until, epoch_ms()) if until else None,
        raw=raw,
        exclude=exclude,
        probes=plain or as_json,
    )
    client = Client(find_stack())
    if trace is not None:
        from ..client.traces import narrow_to_trace

        wanted = narrow_to_trace(client, wanted, trace)
    everything = since or (wanted.searches and not follow)
    count = (ALL if everything else _DEFAULT_LINES) if lines is None else lines

    units = logged_units(client.data, names)
    labels = {unit.id: unit.label for unit in units}
    query = LogQuery(
        *(tuple(labels), wanted),
        last=None if count == ALL else count,
        context=context,
        annotate=as_json,
        follow=follow,
    )
    view = JsonView(labels) if as_json else LogView(labels)
    if plain and not as_json:
        view = PlainView(labels, whole=not (wanted.searches or exclude))
    catch_up(client)
    with StackReader(client, units, query, warn) as reader:
        view.print(reader.history(), _write)
        if follow:
            from ..client.log_follow import follow as follow_logs

            with suppress(KeyboardInterrupt):
                follow_logs(client, reader, view, _write, lambda units: select(units, names))
        elif reader.missed and (names or len(reader.missed) == len(units)):
            sys.exit(1)
        elif reader.more and lines is None and sys.stdout.isatty():
            note(click.style(f"These are the last {count} lines. For more: -n all", dim=True))


def catch_up(client: Client) -> None:
    """With a daemon dead, the latest lines are still with the keeper."""
    runtime = client.runtime
    agent = runtime.agent.holder()
    if runtime.has_remains() and not (agent and agent.url and runtime.controller.holder()):
        with suppress(RuneyaError):
            client.get("/services")


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
