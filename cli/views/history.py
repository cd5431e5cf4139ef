"""Commits and their differences, for a terminal."""

import time
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import groupby, islice

import click

from ...controller.state.history.commit import Op
from ...controller.state.history.differences import Difference
from ...controller.state.history.reading import ShownCommit
from ..commands.editing import one_line

_MOST_LINES = 12  # for each commit of a list
_SIGNS = {Op.ADD: ("+", "green"), Op.REMOVE: ("-", "red")}
_QUIET = {Op.REFORMAT: "comments, order or layout only", Op.REENCRYPT: "secrets re-encrypted"}


def describe_commit(commit: ShownCommit, *, whole: bool) -> str:
    clock = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(commit.timestamp / 1000))
    short = commit.hash[:8]
    title = f"{click.style(short, fg='yellow')}  {click.style(clock, dim=True)}  "
    lines = list(describe_differences(commit.operations))
    if not whole and all(each.op is Op.REENCRYPT for each in commit.operations):
        lines = []
    if not whole and len(lines) > _MOST_LINES + 1:
        more = f"  ... and {len(lines) - _MOST_LINES:,} more lines: runeya history {short}"
        lines[_MOST_LINES:] = [click.style(more, dim=True)]
    return "\n".join([title + one_line(commit.message), *lines])


def describe_differences(differences: Sequence[Difference]) -> Iterator[str]:
    for (file, kind, name), group in groupby(differences, lambda d: (d.file, d.kind, d.name)):
        found = list(group)
        subject = one_line(f"{kind} {name}") if kind else file
        if found[0].op in _QUIET:
            yield click.style(f"  ~ {subject}: {_QUIET[found[0].op]}", dim=True)
            continue
        is_whole = found[0].before is None and found[0].after is None
        yield "  " + _signed(found[0].op if is_whole else Op.REPLACE, subject)
        for difference in found[is_whole:]:
            yield from (f"      {line}" for line in _field(difference))


def _field(difference: Difference) -> Iterator[str]:
    label = f"{one_line(difference.field)}: " if difference.field else ""
    before, after = difference.before, difference.after
    if "\n" in f"{before}{after}":
        yield _signed(difference.op, label.rstrip())
        lines = unified_diff((before or "").splitlines(), (after or "").splitlines(), n=1)
        for line in islice(lines, 3, None):
            text = "  ..." if line.startswith("@@") else one_line(line.expandtabs(4))
            yield "  " + click.style(text, fg={"+": "green", "-": "red"}.get(line[0]))
    elif before == after:
        yield _signed(difference.op, f"{label}{one_line(after or '')} (the secret changed)")
    else:
        values = " -> ".join(one_line(each) for each in (before, after) if each is not None)
        yield _signed(difference.op, label + values)


def _signed(op: Op, text: str) -> str:
    sign, colour = _SIGNS.get(op, ("~", None))
    return click.style(f"{sign} {text}", fg=colour)
