"""runeya backup"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...core.errors import BadRequest, InvalidState
from ...core.paths import DataDir
from ..arguments.options import json_option
from ..arguments.secret_input import read_value, secret_in_argv
from ..group import Group
from ..views.output import note, print_json, result, show_error, warn
from .editing import open_store, report

if TYPE_CHECKING:
    from ...controller.state.store.state_store import StateStore

_PARTS = ("schedule", "folder", "s3", "endpoint", "region", "credentials", "all")


@click.group(cls=Group)
def backup() -> None:
    """Make, schedule and restore archives of the state.

    \b
    Examples:
      runeya backup create
      runeya backup set --schedule "0 3 * * *" --folder ~/backups
      runeya backup list
    """


@backup.command()
@click.option("--local", is_flag=True, help="Copy it to no folder or bucket.")
@click.pass_context
def create(context: click.Context, local: bool) -> None:
    """Make an archive, and print its path.

    It holds the state files, history, conversations and enterprise workspaces, but not the key.

    \b
    Examples:
      runeya backup create
      tar -tf "$(runeya backup create --local)"
    """
    from ...controller.state.backups.backup import back_up
    from ...controller.state.backups.names import MANUAL
    from ...controller.state.store.document import refuse_newer_files
    from ..views.backup import show_omissions

    store = open_store()
    if not store.data.path.exists():
        raise InvalidState(f"There is no {store.data.path} to back up.", "Run: runeya init")
    refuse_newer_files(store.folder)
    _warn_of_an_old_layout(store)
    done = back_up(store, MANUAL, copy=not local)
    result(str(done.made.path))
    for copy in done.copies:
        note(f"Copied to {copy}")
    show_omissions(done.made.manifest.left_out)
    for warning in done.warnings:
        warn(warning)
    note(
        "The encryption key is not in the archive, and its secrets don't open without it. "
        "Keep the key somewhere else: runeya key export"
    )
    for failure in done.failures:
        show_error(failure)
    if done.failures:
        note("The archive is safe at the path above, and is copied with the next backup.")
        context.exit(1)


@backup.command("list")
@json_option
@click.pass_context
def list_archives(context: click.Context, as_json: bool) -> None:
    """List the archives here, in the folder and in the bucket, the newest first.

    \b
    Examples:
      runeya backup list --json
    """
    from ...controller.state.backups.catalogue import list_backups
    from ...controller.state.backups.places import own_folder
    from ..views.backup import show_backups

    store = open_store()
    _warn_of_an_old_layout(store)
    catalogue = list_backups(store)
    if as_json:
        print_json([each.to_json() for each in catalogue.backups])
    elif catalogue.backups:
        show_backups(catalogue.backups, own_folder(store).label)
    elif not catalogue.failures:
        result("There is no backup yet. Make one with: runeya backup create")
    for failure in catalogue.failures:
        show_error(failure)
    if catalogue.failures:
        context.exit(1)


@backup.command()
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="Verify it and show what would change.")
@json_option
def restore(file: str, dry_run: bool, as_json: bool) -> None:
    """Bring back the state of an archive: a path, a listed name or an s3:// URL.

    The archive is verified first, and what it replaces is saved as another backup.

    \b
    Examples:
      runeya backup restore ~/shop.tar.gz --dry-run
      runeya backup restore s3://my-bucket/shop.tar.gz
    """
    from ...controller.state.backups import restore as restoration
    from ...controller.state.backups.catalogue import opened
    from ...core.process.runtime import RuntimeDir
    from ..views.backup import show_restored

    store = open_store(DataDir.search() or DataDir.here())
    with opened(store, file) as archive:
        restored = restoration.restore(store, archive, dry_run=dry_run)
    if as_json:
        print_json(restored.to_json())
    else:
        show_restored(restored, str(store.data.path), dry_run=dry_run)
    for warning in restored.warnings:
        warn(warning)
    if restored.changes and not dry_run and RuntimeDir.of(store.data).is_live():
        note("The services run on as they were. To bring them into line: runeya up -d")


@backup.command()
@json_option
def show(as_json: bool) -> None:
    """Show the schedule, the destinations and the days kept.

    \b
    Examples:
      runeya backup show
    """
    from ...controller.state.backups.overview import overview
    from ..views.backup import show_overview

    store = open_store()
    _warn_of_an_old_layout(store)
    shown = overview(store)
    if as_json:
        print_json(shown.to_json())
    else:
        show_overview(shown)


# Stray arguments are taken in, since click would print them back, and one may be the secret.
@backup.command("set", context_settings={"allow_extra_args": True})
@click.option("--schedule", metavar="CRON", help='When to back up, such as "0 3 * * *" or @daily.')
@click.option("--folder", type=click.Path(path_type=Path), help="Copy each archive there.")
@click.option("--s3", metavar="s3://BUCKET/PREFIX", help="Copy each archive there.")
@click.option("--endpoint", metavar="URL", help="An S3-compatible server, in place of AWS.")
@click.option("--region", metavar="NAME", help="The bucket's region.")
@click.option("--credentials", is_flag=True, help="Read an access key id and its secret.")
@click.option("--days", type=float, metavar="N", help="How long archives are kept.  [default: 30]")
@click.pass_context
def set_settings(
    context: click.Context,
    schedule: str | None,
    folder: Path | None,
    s3: str | None,
    endpoint: str | None,
    region: str | None,
    credentials: bool,
    days: float | None,
) -> None:
    """Choose when backups are made, and where they are copied to.

    Credentials are read from a prompt, or as two lines of stdin, and stored encrypted. Without
    them, the AWS_* variables and ~/.aws count.

    \b
    Examples:
      runeya backup set --schedule @daily --folder ~/backups
      runeya backup set --s3 s3://my-bucket/shop --region eu-west-1 --credentials
    """
    from ...controller.state.edits.backups import BackupRequest, set_backup

    if context.args and credentials:
        raise secret_in_argv("runeya backup set --credentials")
    if context.args:
        raise BadRequest("This command takes options alone.", "Put a schedule in quotes.")
    store = open_store()
    keys = _read_credentials() if credentials else None
    report(set_backup(store, BackupRequest(schedule, folder, s3, endpoint, region, keys, days)))
    if schedule:
        note("It runs while the stack is up. A missed time is made up for at the next start.")
    if folder or s3 or endpoint or keys:
        note("Try it with: runeya backup create")


@backup.command()
@click.argument("parts", nargs=-1, required=True, type=click.Choice(_PARTS))
def unset(parts: tuple[str, ...]) -> None:
    """Remove settings. No archive is removed.

    \b
    Examples:
      runeya backup unset schedule
      runeya backup unset s3 folder
    """
    from ...controller.state.edits.backups import Part, unset_backup

    report(unset_backup(open_store(), [Part(part) for part in parts]))


def _warn_of_an_old_layout(store: "StateStore") -> None:
    """No refusal, since backups are the way back from a migration."""
    from ...controller.state.store.document import sign_of_single_project

    with suppress(InvalidState):
        if sign := sign_of_single_project(store.folder):
            warn(f"These files are in an older layout: {sign}. Convert them with: runeya migrate")


def _read_credentials() -> tuple[str, str]:
    if sys.stdin and sys.stdin.isatty():
        words = [read_value("the access key id"), read_value("the secret access key")]
    else:
        words = read_value("the credentials").strip().splitlines()
    if len(words) != 2:
        raise BadRequest(
            "The credentials must be two lines.", "Pipe in the access key id, and then its secret."
        )
    return words[0].strip(), words[1].strip()
