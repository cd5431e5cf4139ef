"""runeya prune"""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ...core.errors import RuneyaError
from ...core.wording import describe_size
from ..arguments.options import json_option
from ..views.output import print_json, print_table, result
from .editing import one_line, open_store

if TYPE_CHECKING:
    from ...controller.state.models.settings import Retention
    from ...controller.state.retention.pruning import Removal
    from ...controller.state.store.state_store import StateStore


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would go, and remove nothing.")
@json_option
def prune(dry_run: bool, as_json: bool) -> None:
    """Remove old logs, events, history, backups and temporary files.

    The limits are under "retention" in settings.json. A stack that is up does this by itself, and
    so does each remote agent for its own logs.

    \b
    Examples:
      runeya prune --dry-run
      runeya prune
    """
    from ...controller.state.retention import pruning

    store, now = open_store(), time.time()
    retention = pruning.read_retention(store)
    logs = _prune_logs(store, retention, now, dry_run)
    pruned = pruning.prune(store, retention, now, dry_run=dry_run)
    pruned.removals[:0] = logs
    if as_json:
        print_json(pruned.to_json())
    elif pruned.removals:
        _show(pruned.removals, store, "Would remove" if dry_run else "Removed")
    elif not pruned.failures:
        result("Nothing has outlived its limits.")
    if pruned.failures:
        raise RuneyaError("\n".join(pruned.failures))


def _prune_logs(
    store: "StateStore", retention: "Retention", now: float, dry_run: bool
) -> "list[Removal]":
    from ...controller.state.retention.pruning import Kind, Removal, older_than
    from ...core.logs.expiry import sweep

    most, days = retention.log_megabytes, retention.log_days
    freed = sweep(store.data.logs, int(most * 2**20), days, now, dry_run=dry_run)
    names: dict[str, str] = {}
    with suppress(RuneyaError):
        stack = store.inspect().stack if freed else None
        names = {each.id: f" of {stack.label(each)}" for each in stack.services} if stack else {}
    why = f"{older_than(days)} or over {most:g} MiB"
    return [
        Removal(Kind.LOGS, str(folder), size, f"lines{names.get(folder.name, '')} {why}")
        for folder, size in freed.items()
    ]


def _show(removals: "list[Removal]", store: "StateStore", verb: str) -> None:
    home = f"{store.data.path}{os.sep}"
    rows = [
        [
            r.kind,
            describe_size(r.bytes),
            one_line(r.path.removeprefix(home)),
            one_line(r.description),
        ]
        for r in removals
    ]
    print_table(["KIND", "SIZE", "WHERE", "WHAT"], rows)
    result(f"{verb} {describe_size(sum(removal.bytes for removal in removals))}.")
