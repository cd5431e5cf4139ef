"""The services on the left, two rows for each."""

from typing import Any

from rich.text import Text
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from ..views.badges import badge, stage_of
from .text import safe_line

Row = dict[str, Any]


def address_of(row: Row) -> str:
    ports = row["ports"] or row.get("listening")
    return row.get("namedUrl") or row["url"] or (f"localhost:{ports[0]}" if ports else "")


class ServiceList(OptionList):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []

    @property
    def current(self) -> Row | None:
        at = self.highlighted
        return self.rows[at] if at is not None and at < len(self.rows) else None

    def show(self, rows: list[Row]) -> None:
        """Draw `rows`, and keep the selection on the same service."""
        before, current, ids = self.rows, self.current, [row["id"] for row in rows]
        self.rows = rows
        if ids != [row["id"] for row in before]:
            self.set_options(Option(self._describe(row), row["id"]) for row in rows)
            kept = ids.index(current["id"]) if current and current["id"] in ids else 0
            self.highlighted = kept if rows else None
            return
        for row, old in zip(rows, before, strict=True):
            if row != old:
                self.replace_option_prompt(row["id"], self._describe(row))

    def on_resize(self) -> None:
        for row in self.rows:
            self.replace_option_prompt(row["id"], self._describe(row))

    def on_option_list_option_highlighted(self) -> None:
        self.on_resize()

    def _describe(self, row: Row) -> Text:
        stage = stage_of(row)
        errors = Text(f"{_count(row['errors'])} err " if row["errors"] else "", "red")
        state = errors + safe_line(badge(stage))
        usage = ""
        if row["memory"] is not None:
            usage = f"{row['cpu'] or 0:.0f}% {row['memory'] / 2**20:.0f}M"
        address = address_of(row).split("://")[-1].rstrip("/") if stage == "ready" else ""
        detail = "outdated: r restarts" if row["outdated"] else address or row["reason"]
        chosen = row is self.current
        label = safe_line(row["label"], "bold reverse" if chosen else "bold")
        mark = "▌" if chosen else " "
        first = self._spread(Text.assemble(mark, label), state)
        second = self._spread(Text.assemble(mark, safe_line(detail, "dim")), Text(usage, "dim"))
        return Text("\n").join((first, second))

    def _spread(self, left: Text, right: Text) -> Text:
        room = self.scrollable_content_region.width - (right.cell_len and right.cell_len + 1)
        left.truncate(max(1, room), overflow="ellipsis", pad=True)
        return Text.assemble(left, " " * bool(right), right)


def _count(number: int) -> str:
    return str(number) if number < 1000 else "999+"
