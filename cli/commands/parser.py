"""runeya parser"""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

import click

from ...core.errors import BadRequest, InvalidState, RuneyaError, unknown_name
from ...core.paths import DataDir
from ..arguments.options import ALL, Count, json_option
from ..client.names import complete_names
from ..group import Group
from ..views.output import print_json, print_table
from .editing import one_line, open_listings, open_store, report

if TYPE_CHECKING:
    from ...controller.state.store.records import Edited

_VERSIONS = "1: (raw, stream) => result.  2: (line) => line."
_STORED_LINES = 200


@click.group(cls=Group)
def parser() -> None:
    """List, edit and try the JavaScript parsers of log lines.

    An edit applies to the next line, with no restart. In place of FILE, - reads stdin.

    \b
    Examples:
      runeya parser add slow slow.js --service web
      runeya parser test slow --service web
    """


@parser.command("list")
@json_option
def list_parsers(as_json: bool) -> None:
    """List the parsers, and the services that use each.

    \b
    Examples:
      runeya parser list --json | jq -r '.[0].code'
    """
    listings = open_listings()
    stack, parsers = listings.stack, listings.parsers()
    for shown, stored in zip(parsers, stack.settings.log_parsers, strict=True):
        shown["services"] = [
            stack.label(service)
            for service in stack.services
            if any(stack.find_parser(each) is stored for each in service.parser_ids)
        ]
    if as_json:
        print_json(parsers)
    else:
        rows = [[p["name"], str(p["version"]), ", ".join(p["services"])] for p in parsers]
        print_table(["NAME", "VERSION", "SERVICES"], [list(map(one_line, row)) for row in rows])


@parser.command()
@click.argument("name")
@click.argument("file", type=click.File("rb"))
@click.option("--version", type=click.IntRange(1, 2), default=1, help=f"{_VERSIONS}  [default: 1]")
@click.option(
    "--service",
    "services",
    multiple=True,
    metavar="SERVICE",
    shell_complete=complete_names,
    help="Put it last in this service's chain. Repeatable.",
)
def add(name: str, file: BinaryIO, version: int, services: tuple[str, ...]) -> None:
    """Add a parser whose code is in FILE.

    \b
    Examples:
      runeya parser add slow slow.js --service web --service api
      echo '(raw) => ({ hide: raw.includes("/health") })' | runeya parser add quiet -
    """
    from ...controller.state.edits.parsers import add_parser
    from ..arguments.parser_input import read_code

    _apply(add_parser(open_store(), name, read_code(file), version, services))


@parser.command("set")
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--name", "new_name", metavar="NAME", help="Rename it. Its services follow.")
@click.option("--version", type=click.IntRange(1, 2), help=_VERSIONS)
@click.option(
    "--service",
    "services",
    multiple=True,
    metavar="SERVICE",
    shell_complete=complete_names,
    help="Use it in these services and no others. Repeatable; '' means none.",
)
def change(
    name: str,
    file: BinaryIO | None,
    new_name: str | None,
    version: int | None,
    services: tuple[str, ...],
) -> None:
    """Change a parser's code, name, version or services.

    \b
    Examples:
      runeya parser set slow slow.js
      runeya parser set slow --service web --service worker
    """
    from ...controller.state.edits.parsers import set_parser
    from ..arguments.parser_input import read_code

    changes = {
        "name": new_name,
        "code": read_code(file) if file else None,
        "version": version,
        "services": list(filter(None, services)) if services else None,
    }
    if all(value is None for value in changes.values()):
        raise BadRequest(
            "There is nothing to change.", "Give FILE, --name, --version or --service."
        )
    _apply(set_parser(open_store(), name, changes))


@parser.command()
@click.argument("name")
def rm(name: str) -> None:
    """Remove a parser, also from the services that use it.

    \b
    Examples:
      runeya parser rm slow
    """
    from ...controller.state.edits.parsers import remove_parser

    _apply(remove_parser(open_store(), name))


@parser.command("test")
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@click.option(
    "--service", metavar="SERVICE", shell_complete=complete_names, help="Use its stored lines."
)
@click.option("-n", "--lines", type=Count(), help="The last N.  [default: all; 200 of a service]")
@json_option
def try_out(
    name: str, file: BinaryIO | None, service: str | None, lines: int | None, as_json: bool
) -> None:
    """Show lines before and after a parser. It reads stdin unless given FILE or --service.

    Nothing is stored, and secrets are masked.

    \b
    Examples:
      echo "GET /cart took 900ms" | runeya parser test slow
      runeya parser test slow sample.log --json
      runeya parser test slow --service web -n 20
    """
    import asyncio

    from ...controller.observe.logs.preview import preview
    from ...controller.plan.plan import make_plan
    from ...core.logs.masking import Masker
    from ..arguments.parser_input import read_lines, stored_lines
    from ..views.parser_preview import show_preview

    if file and service is not None:
        raise BadRequest("FILE and --service don't go together.", "Leave one out.")
    store = open_store()
    stack = store.load()
    if not (found := stack.find_parser(name)):
        names = (each.name for each in stack.settings.log_parsers)
        raise unknown_name("parser", name, names, "See them with: runeya parser list")
    plan = make_plan(store, stack, assign_ports=False)
    masker = Masker(plan.secrets)
    if service is None:
        label, sample = "test", read_lines(file or sys.stdin.buffer, masker)
        sample = sample if lines in (None, ALL) else sample[max(0, len(sample) - (lines or 0)) :]
    else:
        count = _STORED_LINES if lines is None else lines
        label, sample = stored_lines(store.data, service, None if count == ALL else count)
    shown = asyncio.run(preview(plan.log_settings.parsers[found.id], sample, label, masker))
    if fault := shown.fault:
        place = f", at line {fault.line}" if fault.line else ""
        raise InvalidState(
            f"The parser '{found.name}' does not load{place}: {fault.message.rstrip('.')}.",
            "Replace its code with: runeya parser set NAME FILE",
        )
    show_preview(shown, as_json)


def _apply(edited: "Edited") -> None:
    """Returns only when a running agent has the edit, so that its very next line gets it."""
    from ..client.connection import Client

    with suppress(RuneyaError):
        Client(DataDir.find()).get("/services")  # a status waits for the agents to acknowledge
    report(edited)
