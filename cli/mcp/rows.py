"""Services as lines for a model, with the troubled ones first."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from ...core.clock import describe_seconds, epoch_ms
from ...core.protocol.unit import LOCAL_AGENT
from ..views.badges import Causes, stage_of
from .answers import Setting, clip, fitting, flat, paragraphs

Row = dict[str, Any]
_URGENCY = {"failed": 0, "backoff": 0, "unhealthy": 0, "unknown": 0}
_URGENCY |= {"ready": 2, "completed": 3, "stopped": 3}


def describe_rows(
    setting: Setting, rows: Collection[Row], room: int, offset: int | None = None
) -> str:
    """With an `offset`, this is a page of the status tool."""
    ordered = sorted(rows, key=lambda row: _URGENCY.get(stage_of(row), 1))
    counts = ", ".join(f"{n} {stage}" for stage, n in Counter(map(stage_of, ordered)).items())
    page = map(Causes().shorten, ordered[offset:])
    lines = fitting((_line(setting, row) for row in page), room)
    reached = (offset or 0) + len(lines)
    more = "Call status" if offset is None else f"Name them, or call again with offset={reached}"
    return paragraphs(
        len(rows) > 1 and f"{len(rows)} services: {counts}.",
        *lines,
        reached < len(rows) and f"[{len(rows) - reached} more services were cut. {more}.]",
        bool(offset and not lines) and f"There is none after offset {offset}.",
    )


def _line(setting: Setting, row: Row) -> str:
    uptime = row["startedAt"] and describe_seconds(max(1, (epoch_ms() - row["startedAt"]) // 1000))
    facts = (
        row["kind"] == "task" and "task",
        row["agent"] != LOCAL_AGENT and f"on {row['agent']}",
        row["pid"] and f"pid {row['pid']}",
        uptime and f"up {uptime}",
        row["ports"] and f"port {','.join(map(str, row['ports']))}",
        row["restarts"] and f"{row['restarts']} restarts",
        row["errors"] and f"{row['errors']} error lines",
        row["droppedLines"] and f"{row['droppedLines']} log lines dropped",
        row["memory"] and f"{row['memory'] / 2**20:.0f} MiB",
        row["cpu"] and row["cpu"] >= 1 and f"{row['cpu']:.0f}% CPU",
        row["outdated"] and "outdated: the files have changed since it started",
    )
    stage, listed = stage_of(row), ", ".join(filter(None, facts))
    reason = flat(clip(setting.mask_around_names(row["reason"]), 300))
    line = f"{row['label']}: {stage}" + (f" ({clip(listed, 300)})" if listed else "")
    return line if reason in ("", stage) else f"{line} - {reason}"
