"""What each service is doing, as a table or as JSON."""

import json
from typing import Any
from urllib.parse import urlencode

from ...core.clock import describe_seconds, epoch_ms
from ...core.errors import RuneyaError
from ...core.paths import DataDir
from ..client.connection import Client, NotRunning, find_stack
from .badges import Causes, badge
from .output import note, print_json, print_table, styled, warn

Row = dict[str, Any]


def show_status(names: tuple[str, ...], as_json: bool) -> None:
    rows = current_rows(Client(find_stack()), names)
    if as_json:
        print_json(rows)
    elif rows:
        _print(list(map(Causes().shorten, rows)))
    else:
        note('There are no services yet. Add one: runeya service add web "npm start"')
    for row in rows:
        if row["droppedLines"]:
            warn(
                f"{row['label']}: {row['droppedLines']:,} log lines were dropped. Is the disk full?"
            )


def current_rows(client: Client, names: tuple[str, ...]) -> list[Row]:
    try:
        rows = client.get(f"/services?{urlencode([('name', name) for name in names])}")
        if problem := client.headers.get("runeya-warning"):
            warn(f"The last valid state is in use. {json.loads(problem)}")
    except NotRunning:
        rows = _offline_rows(client.data, names)
    return rows


def _offline_rows(data: DataDir, names: tuple[str, ...]) -> list[Row]:
    from dataclasses import replace

    from ...controller.plan.selection import select
    from ...controller.reconcile.rows import row_of
    from ...controller.reconcile.stack_state import StackState
    from ...controller.state.applied import unfinished_elsewhere
    from ...core.protocol.status import Status
    from ..client.names import applied_units, planned_units

    try:
        units = planned_units(data)
    except RuneyaError as problem:
        if not (units := applied_units(data)):
            raise
        warn(f"The last valid state is shown. {problem}")
    left = {unit_state.unit.id: unit_state for unit_state in unfinished_elsewhere(data)}
    units |= {unit_id: unit_state.unit for unit_id, unit_state in left.items()}
    rows = []
    for unit in select(units.values(), names):
        row = replace(row_of(StackState({}), unit, None), reason="the stack is down")
        if unit_state := left.get(unit.id):
            host = unit_state.host
            reason = f"it may still run on {host}; run: runeya down, or runeya up -d"
            row = replace(row, agent=host, status=Status.UNKNOWN, reason=reason)
        rows.append(row.to_json())
    return rows


def _print(rows: list[Row]) -> None:
    columns = {
        "SERVICE": lambda row: row["label"],
        "STATUS": lambda row: badge(row["status"]),
        "HEALTH": lambda row: "" if row["health"] == "none" else badge(row["health"]),
        "AGENT": lambda row: "" if row["agent"] == "local" else row["agent"],
        "PID": lambda row: str(row["pid"] or ""),
        "PORTS": _ports,
        "UPTIME": _uptime,
        "RESTARTS": lambda row: str(row["restarts"] or ""),
        "ERRORS": lambda row: styled(f"{row['errors']:,}", "red") if row["errors"] else "",
        "CPU": lambda row: "" if row["cpu"] is None else f"{row['cpu']:.0f}%",
        "MEMORY": lambda row: "" if row["memory"] is None else f"{row['memory'] / 2**20:.0f} MiB",
        "ADDRESS": lambda row: row.get("namedUrl") or "",
        "REASON": _reason,
    }
    cells = {title: [cell(row) for row in rows] for title, cell in columns.items()}
    shown = {title: column for title, column in cells.items() if any(column)}
    print_table(list(shown), list(zip(*shown.values(), strict=True)))
    if any(row["outdated"] for row in rows):
        note("Run 'runeya up -d' to apply the changes to what is outdated.")


def _ports(row: Row) -> str:
    return ",".join(map(str, dict.fromkeys([*row["ports"], *row.get("listening", ())])))


def _uptime(row: Row) -> str:
    if not row["startedAt"]:
        return ""
    return describe_seconds(max(1, (epoch_ms() - row["startedAt"]) // 1000))


def _reason(row: Row) -> str:
    return f"{styled('outdated', 'yellow')}; {row['reason']}" if row["outdated"] else row["reason"]
