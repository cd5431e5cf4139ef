"""runeya migrate"""

import shlex

import click

from ..arguments.options import json_option
from ..views.output import note, print_json, result
from .editing import open_store


@click.command()
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing.")
@json_option
def migrate(dry_run: bool, as_json: bool) -> None:
    """Convert state files of an older version or layout.

    A backup is made first, and the change is all or nothing. Files that are up to date are left
    as they are.

    \b
    Examples:
      runeya migrate --dry-run
      runeya migrate
    """
    from ...controller.convert.migrations import migrate as migrating

    done = migrating.migrate(open_store(), dry_run=dry_run)
    if as_json:
        return print_json(done.to_json() | {"dryRun": dry_run})
    if not done.steps:
        return result(f"The files have version {done.version} already. There is nothing to do.")
    result(f"{'Would migrate' if dry_run else 'Migrated'} to version {done.version}:")
    for line in (
        *done.steps,
        f"Write {', '.join(done.written)}",
        *(f"Remove {name}" for name in done.removed),
    ):
        result(f"  {line}")
    for line in done.notes:
        note(f"{click.style('note:', bold=True)} {line}")
    if dry_run:
        return note("Nothing was written. To do it, run: runeya migrate")
    result(f"The old files are in {done.backup}")
    note(f"To go back: runeya backup restore {shlex.quote(str(done.backup))}")
    return note("Next, run 'runeya check', and commit the files.")
