"""How backups, their settings and a restore are shown."""

import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from ...core.wording import describe_size
from ..commands.editing import one_line
from .output import note, print_table, result, warn

if TYPE_CHECKING:
    from ...controller.state.backups.catalogue import Listed
    from ...controller.state.backups.manifest import Omission
    from ...controller.state.backups.overview import Overview
    from ...controller.state.backups.restore import Restored

_OMITTED = {
    "key": "a key is in",
    "link": "links are not kept",
    "special": "sockets, pipes and devices are not kept",
    "unreadable": "you may not read",
}


def show_omissions(omissions: Sequence["Omission"]) -> None:
    for why, words in _OMITTED.items():
        if names := [one_line(each.name) for each in omissions if each.why == why]:
            more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
            warn(f"Left out, as {words}: {', '.join(names[:3])}{more}")


def show_backups(backups: Sequence["Listed"], own_folder: str) -> None:
    def where(location: str) -> str:
        if location.startswith("s3://"):
            return "s3"
        return "here" if location.rpartition("/")[0] == own_folder else "folder"

    rows = [
        [
            _local_time(each.created_at),
            describe_size(each.size),
            ", ".join(map(where, each.locations)),
            each.name + ("" if each.own else "  (of another checkout)"),
        ]
        for each in backups
    ]
    print_table(["MADE", "SIZE", "WHERE", "NAME"], rows)


def show_overview(shown: "Overview") -> None:
    schedule = shown.schedule or "none"
    if shown.schedule:
        schedule += f" (next: {_local_time(shown.next_at) if shown.next_at else 'never'})"
    lines = {
        "Schedule": schedule,
        "Kept for": f"{shown.days:g} days" if shown.days else "ever, while the setting is invalid",
        "Folder": shown.folder or "none",
        "S3": shown.s3.url if shown.s3 else "none",
    }
    if s3 := shown.s3:
        stored = s3.credentials == "stored"
        lines["Endpoint"], lines["Region"] = s3.endpoint or "default", s3.region or "default"
        lines["Credentials"] = "stored, encrypted" if stored else "from AWS_* variables or ~/.aws"
    if shown.unsent:
        lines["Not yet copied"] = f"{len(shown.unsent)}, to go with the next backup"
    size = max(map(len, lines))
    result("\n".join(f"{label.ljust(size)}  {one_line(text)}" for label, text in lines.items()))


def show_restored(restored: "Restored", home: str, *, dry_run: bool) -> None:
    backup = f"the backup of {_local_time(restored.created_at)}"
    if not restored.changes:
        result(f"{home} already matches {backup}.")
        return
    for change in restored.changes:
        result(f"{change.action.ljust(7)}  {one_line(change.shown)}")
    if dry_run:
        note(f"Nothing was changed. This is what restoring {backup} would do.")
        return
    result(f"Restored {backup} into {home}.")
    if restored.saved:
        note(f"To go back: runeya backup restore {shlex.quote(restored.saved)}")


def _local_time(timestamp: str) -> str:
    try:
        return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    except (ValueError, OverflowError):
        return "an unknown time"
