"""Lines before and after a parser, laid out like a diff."""

import json
from collections.abc import Iterator

import click

from ...controller.observe.logs.preview import Preview, PreviewedLine
from ...core.wording import counted
from ..commands.editing import one_line
from .output import note, print_json, result, warn


def show_preview(shown: Preview, as_json: bool) -> None:
    for notice in shown.notices:
        warn(one_line(notice))
    if as_json:
        print_json(shown.to_json())
        return
    if shown.lines:
        result("\n".join(row for line in shown.lines for row in _rows(line)))
    hidden = sum(line.hidden for line in shown.lines)
    changed = sum(line.after != line.before and not line.hidden for line in shown.lines)
    count = len(shown.lines)
    note(f"{counted(count, 'line')}: {changed:,} rewritten, {hidden:,} hidden.")


def _rows(line: PreviewedLine) -> Iterator[str]:
    if line.hidden or line.after != line.before:
        yield click.style(f"- {_printable(line.before)}", fg="red")
    else:
        yield f"  {_printable(line.before)}"
    if line.hidden:
        yield click.style("    hidden", dim=True)
        return
    if line.after != line.before:
        yield from (click.style(f"+ {_printable(r)}", fg="green") for r in line.after.split("\n"))
    found = [f"level: {line.level}"] if line.level else []
    found += [f"fields: {json.dumps(line.fields, ensure_ascii=False)}"] if line.fields else []
    if found:
        yield click.style(f"    {one_line('  '.join(found))}", dim=True)


def _printable(text: str) -> str:
    return text if text.isprintable() else one_line(text.expandtabs())
