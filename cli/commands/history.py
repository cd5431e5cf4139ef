"""runeya history, runeya undo"""

from itertools import islice

import click

from ..arguments.options import ALL, Count, json_option
from ..views.output import note, print_json, result, warn
from .editing import one_line, open_store


@click.command()
@click.argument("commit", metavar="[HASH]", required=False)
@click.option("-n", "--lines", type=Count(), help="The last N commits.  [default: 20]")
@json_option
def history(commit: str | None, lines: int | None, as_json: bool) -> None:
    """Show how the state files have changed, newest first.

    Each change is a commit, whether a command, the dashboard, an editor or git made it. HASH shows
    one commit in full, or with -n, N of them from there back. Secrets are masked.

    \b
    Examples:
      runeya history -n 5
      runeya history 3fa9
    """
    from ...controller.state.history.reading import open_history
    from ..views.history import describe_commit

    reader = open_history(open_store().folder)
    chain = reader.chain
    start = chain.latest if commit is None else chain.named(commit)
    count = lines if lines is not None else 1 if commit else 20
    shown = map(reader.show, islice(chain.back_from(start), None if count == ALL else count))
    if as_json:
        print_json([each.to_json() for each in shown])
    else:
        for each in shown:
            result(describe_commit(each, whole=commit is not None))
        if not start:
            note("There is no history yet.")
    for warning in chain.warnings:
        warn(warning)


@click.command()
@click.argument("commit", metavar="[HASH]", required=False)
@click.option("--only", is_flag=True, help="Take back that one commit, and keep the later ones.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--force", is_flag=True, help="Go ahead even if the result is invalid.")
@json_option
def undo(commit: str | None, only: bool, dry_run: bool, force: bool, as_json: bool) -> None:
    """Take back the last change to the state files.

    Run it again to go back one more. With HASH, the files become what they were right after that
    commit, which takes back every change since. An undo is a new commit, so nothing is lost.
    Running services are left as they are, and so are personal settings, unless a restore set them.

    \b
    Examples:
      runeya undo
      runeya undo 3fa9 --dry-run
      runeya undo --only 3fa9
    """
    from ...controller.state.edits import undo as undoing
    from ..views.history import describe_differences

    undone = undoing.undo(open_store(), commit, only=only, dry_run=dry_run, force=force)
    for warning in undone.warnings:
        warn(warning)
    if as_json:
        print_json(undone.to_json())
        return
    result("\n".join([one_line(undone.message), *describe_differences(undone.operations)]))
    if not (undone.operations or only):
        note("To take that commit back too, name the one before it, or run: runeya undo")
    elif undone.previous:
        note(f"Apply it with 'runeya up'. To redo: runeya undo {undone.previous[:8]}")
