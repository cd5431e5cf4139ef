"""runeya traces"""

import click

from ...core.durations import parse_duration
from ...core.errors import BadRequest
from ..arguments.options import json_option
from ..client.connection import Client, find_stack
from ..client.names import complete_names
from ..client.traces import list_traces, read_trace
from ..views import traces as view
from ..views.output import note, print_json, print_table, result, styled

HOW_TO_TRACE = (
    "No trace is stored. To get some: runeya service set NAME telemetry=true, then runeya up -d, "
    "and send a request to its hostname."
)


@click.command()
@click.argument("trace", metavar="[ID]", required=False)
@click.option(
    "-s",
    "--service",
    "names",
    metavar="NAME",
    multiple=True,
    shell_complete=complete_names,
    help="Those that pass through this service, group or project. Repeatable.",
)
@click.option("--errors", is_flag=True, help="Those in which a span failed.")
@click.option("--slower-than", metavar="DURATION", help="Those that took at least 500ms, or 2s.")
@click.option("--slowest", is_flag=True, help="The slowest first, in place of the latest.")
@click.option(
    "-n", "--limit", type=click.IntRange(1, 1000), metavar="N", help="So many.  [default: 20]"
)
@json_option
def traces(
    trace: str | None,
    names: tuple[str, ...],
    errors: bool,
    slower_than: str | None,
    slowest: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """List the latest requests, or draw one as a waterfall.

    It shows the services that have "telemetry", and works with nothing running. The beginning of
    an ID is enough.

    \b
    Examples:
      runeya traces --errors
      runeya traces -s api --slower-than 500ms
      runeya traces 4bf92f3577b3
    """
    client, filtered = Client(find_stack()), bool(names or errors or slower_than)
    if trace is not None:
        if filtered or slowest or limit:
            raise BadRequest("An ID names one trace.", "Leave out the ID, or the other options.")
        return _show(client, trace, as_json)
    seconds = parse_duration(slower_than or "0s")
    if seconds is None or seconds > 10**9:
        raise BadRequest(f"'{slower_than}' is no duration.", "Write it like 500ms or 2s.")
    found = list_traces(client, names, errors, seconds * 1000, slowest, limit or 20)
    if as_json:
        return print_json(found)
    if not found["traces"]:
        return note("No trace matches." if filtered else HOW_TO_TRACE)
    return print_table(view.HEADER, [view.cells(each) for each in found["traces"]])


def _show(client: Client, written: str, as_json: bool) -> None:
    trace = read_trace(client, written)
    if as_json:
        return print_json(trace)
    result("\n\n".join(filter(None, map("\n".join, (view.waterfall(trace), view.failure(trace))))))
    short = trace["summary"]["id"][: view.SHORT_ID]
    return note(styled(f"For its lines: runeya logs --trace {short}", "dim"))
