"""runeya import"""

import os
from pathlib import Path

import click

from ...core.errors import NotFound
from ...core.paths import DataDir
from ..arguments.options import json_option
from ..views.imports import show_outcome
from ..views.output import note, print_json
from .editing import open_store


@click.command("import")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--format",
    "format_name",
    metavar="FORMAT",
    help="procfile, dotenv, package-json, process-compose, pm2, supervisord, compose, pitchfork "
    "or mprocs.",
)
@click.option("--dry-run", is_flag=True, help="Show the result, and write nothing.")
@click.option("--force", is_flag=True, help="Also replace what was edited or added by hand.")
@json_option
def import_files(
    file: Path | None, format_name: str | None, dry_run: bool, force: bool, as_json: bool
) -> None:
    """Make services from another tool's file.

    It reads a Procfile, package.json, .env, or a file of process-compose, pm2, supervisord,
    Compose, pitchfork or mprocs. With no FILE it picks the one here that describes the stack best.
    Secrets are stored encrypted, and what can't be carried over is listed.

    \b
    Examples:
      runeya import
      runeya import ecosystem.config.js --dry-run
      runeya import deploy/workers.ini --format supervisord
    """
    from ...controller.convert.importers.discovery import discover
    from ...controller.convert.importers.merging import Change, Import
    from ...controller.convert.importers.recognition import format_named, format_of, read_source
    from ...controller.convert.importers.source import Source

    data = DataDir.search() or DataDir.here()
    kind = format_named(format_name) if format_name else None
    if file and not file.is_dir():
        source = Source.read(file, data.root)
        readings = [read_source(source, kind or format_of(source))]
    elif not (readings := discover(folder := (file or Path()).resolve(), data.root, kind)):
        raise NotFound(
            f"No {f'{kind} ' if kind else ''}file in {folder} describes something to run.",
            "Name one: runeya import FILE. 'runeya import --help' lists the formats.",
        )
    job = Import(open_store(data), readings, os.environ.keys(), force=force)
    outcome = job.rehearse() if dry_run else job.carry_out()
    if as_json:
        variables = {"variables": outcome.variables} if outcome.environment else {}
        return print_json({"services": outcome.services, **variables, "warnings": outcome.warnings})
    show_outcome(outcome)
    labels = " and ".join(reading.source.label for reading in readings)
    if dry_run:
        return note(f"This is what {labels} would bring. Nothing was written.")
    if outcome.environment or {Change.ADDED, Change.UPDATED} & {*outcome.changes}:
        return note(f"Imported {labels} into {data.path}. Next: runeya up")
    return note(f"Nothing changed on importing {labels}.")
