"""Following a wait to its verdict: a live table on a terminal, plain lines anywhere else."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from shlex import quote
from typing import Any

import click

from ...core.errors import RuneyaError, error_from_json
from ...core.logs.ansi import keep_only_colours
from ...core.protocol.operations import Until, WaitRequest
from ..client.connection import Client
from .badges import Causes, badge, stage_of
from .output import pad, width
from .screen import Screen

Row = dict[str, Any]
_LAST_LINES = 15
_SETTLED = ("ready", "completed", "stopped")
_MARKS = {"ready": "✓", "completed": "✓", "stopped": "✓", "failed": "✗", "backoff": "✗"}


class ProgressView:
    def __init__(self, screen: Screen) -> None:
        self.rows: dict[str, Row] = {}
        self._screen = screen
        self._causes = Causes()
        self._told: dict[str, tuple[str, str]] = {}

    def update(self, rows: Sequence[Row]) -> None:
        self.rows |= {row["id"]: row for row in rows}
        size = max((width(row["label"]) for row in self.rows.values()), default=0)
        if self._screen.is_live:
            return self._screen.show(self._table(size))
        news = [row for row in rows if self._is_news(row)]
        if news:
            self._screen.note("\n".join(_line(self._causes.shorten(row), size) for row in news))
        return None

    def _is_news(self, row: Row) -> bool:
        stage = stage_of(row)
        now = (stage, row["reason"] if stage in ("waiting", "backoff") else "")
        passing = stage == "stopping" or row["reason"] in ("starting", "restarting")
        if passing or self._told.get(row["id"]) == now:
            return False
        self._told[row["id"]] = now
        return True

    def _table(self, size: int) -> list[str]:
        rows, room = list(self.rows.values()), max(self._screen.height - 4, 3)
        summary = []
        if len(rows) > room:
            counts = Counter(map(stage_of, rows))
            summary = ["  " + ", ".join(f"{n} {badge(stage)}" for stage, n in counts.items())]
            rows = [row for row in rows if stage_of(row) not in _SETTLED][: room - 1]
        rows = list(map(Causes().shorten, rows))
        return [f"{_mark(row)} {_line(row, size)}" for row in rows] + summary


def follow_wait(
    client: Client,
    screen: Screen,
    request: WaitRequest,
    abandoned: Callable[[], bool] = lambda: False,
) -> tuple[dict[str, Row], RuneyaError | None, str | None]:
    """Returns the rows, and on a failure the error and the culprit. It outlasts the controller."""
    view, deadline = ProgressView(screen), time.monotonic() + request.timeout
    try:
        while True:
            for update in client.stream("/progress", request.to_json()):
                if abandoned():
                    return view.rows, None, None
                if update["services"]:
                    view.update(update["services"])
                if verdict := update["verdict"]:
                    screen.keep()
                    for warning in verdict["warnings"]:
                        screen.note(f"{click.style('warning:', fg='yellow', bold=True)} {warning}")
                    error = error_from_json(verdict["error"]) if verdict["error"] else None
                    return view.rows, error, verdict["culprit"]
            request = replace(request, timeout=max(0, deadline - time.monotonic()))
            time.sleep(0.05)
    finally:
        if not abandoned():
            screen.keep()


def wait_for(client: Client, request: WaitRequest) -> dict[str, Row]:
    """Raises a failure, after showing the culprit's last lines."""
    screen = Screen()
    rows, error, culprit = follow_wait(client, screen, request)
    if error:
        if culprit and request.until is Until.READY:
            show_last_lines(client, screen, culprit)
        if culprit in rows and request.until is Until.READY:
            screen.note(f"To see why: runeya why {quote(rows[culprit]['label'])}")
        raise error
    return rows


def last_lines(client: Client, screen: Screen, unit_id: str) -> tuple[str, list[bytes]]:
    """A unit's label, and the end of its own output since it was started."""
    from ...core.logs.chunk import Role, Stream
    from ...core.logs.query import LogFilter, LogQuery
    from ..client.log_reader import StackReader
    from ..client.names import applied_units

    row = next((row for row in client.get("/services") if row["id"] == unit_id), None)
    if not (row and row["firstSeq"]):
        return row["label"] if row else unit_id, []
    own = LogFilter(streams=(Stream.STDOUT, Stream.STDERR))
    query = LogQuery((unit_id,), own, start={unit_id: row["firstSeq"]}, last=_LAST_LINES)
    units = [unit for unit in applied_units(client.data).values() if unit.id == unit_id]
    lines: list[bytes] = []
    with suppress(RuneyaError), StackReader(client, units, query, screen.note) as reader:
        lines = [line for e in reader.history() if e.role is Role.MATCH for line in e.lines()]
    return row["label"], lines


def show_last_lines(client: Client, screen: Screen, unit_id: str) -> None:
    label, lines = last_lines(client, screen, unit_id)
    if lines:
        bar = click.style("│", dim=True)
        shown = (keep_only_colours(line[:2000]).decode(errors="ignore") for line in lines)
        screen.note(f"\nThe last lines of {label}:")
        screen.note("".join(f"  {bar} {line}{click.style('')}\n" for line in shown))


def _mark(row: Row) -> str:
    mark = _MARKS.get(stage_of(row), "·")
    return click.style(mark, fg={"✓": "green", "✗": "red"}.get(mark, "yellow"))


def _line(row: Row, size: int) -> str:
    stage = stage_of(row)
    detail = click.style(row["reason"], dim=stage in _SETTLED)
    if stage == "ready" and ((ports := row["ports"] or row.get("listening", [])) or row["url"]):
        direct = row["url"] or f"localhost:{ports[0]}"
        detail = "  ".join(filter(None, (direct, row.get("namedUrl"))))
    return f"{pad(row['label'], size)}  {badge(stage, 9)}  {detail}"
