"""A diagnosis on a terminal: the answer first, the evidence next, and the fix last."""

from collections.abc import Iterator
from typing import Any

import click

from ...core.clock import describe_seconds, epoch_ms
from ..commands.editing import one_line
from .badges import badge
from .output import pad, width

Diagnosis = dict[str, Any]


def describe(diagnosis: Diagnosis) -> str:
    parts = (_chain, _lines, _failed_request, _changes, _notes, _conclusion)
    blocks = [click.style(diagnosis["summary"], bold=not diagnosis["ok"])]
    blocks += ("\n".join(part(diagnosis)) for part in parts)
    return ("\n" if diagnosis["ok"] else "\n\n").join(filter(None, blocks))


def _chain(diagnosis: Diagnosis) -> Iterator[str]:
    if len(steps := diagnosis["chain"]) < 2:
        return
    names = [f"{'└ ' * bool(at)}{step['service']}" for at, step in enumerate(steps)]
    names = [" " * 2 * min(max(at - 1, 0), 8) + name for at, name in enumerate(names)]
    size = max(map(width, names))
    for name, step in zip(names, steps, strict=True):
        stage = step["health"] if step["health"] in ("starting", "unhealthy") else step["status"]
        yield f"  {pad(name, size)}  {badge(stage, 9)}  {step['reason']}"


def _lines(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis["lines"]:
        yield "Its latest error:" if diagnosis["ok"] else f"From the log of {diagnosis['root']}:"
    for line in diagnosis["lines"]:
        text = "".join(c if c.isprintable() or c == "\t" else " " for c in line["text"])
        if line["telling"]:
            yield click.style(f"  > {text}", fg="red")
        else:
            yield f"  {click.style('│', dim=True)} {text}"


def _failed_request(diagnosis: Diagnosis) -> Iterator[str]:
    if not (request := diagnosis["failedRequest"]):
        return
    from .traces import SHORT_ID, describe_failure, printable

    ago = describe_seconds(max(1, (epoch_ms() - request["ts"]) // 1000))
    yield f"Its latest failed request was {printable(request['name'])}, {ago} ago."
    yield from describe_failure(*(request[key] for key in ("service", "span", "error", "stack")))
    if request["lines"]:
        yield "The lines with its id:"
    for line in request["lines"]:
        yield f"  {line['service']} {click.style('│', dim=True)} {printable(line['text'], 600)}"
    yield f"See: runeya traces {request['trace'][:SHORT_ID]}"


def _changes(diagnosis: Diagnosis) -> Iterator[str]:
    if not (began := diagnosis["lastGoodAt"]):
        return
    ago = describe_seconds(max(1, (epoch_ms() - began) // 1000))
    since = f"since its last good run, which began {ago} ago"
    if diagnosis["changes"]:
        yield f"Changed {since}:"
        yield from (f"  {one_line(change['text'])}" for change in diagnosis["changes"])
    else:
        yield f"No change in its command, variables or commit was seen {since}."


def _notes(diagnosis: Diagnosis) -> Iterator[str]:
    return (f"{click.style('note:', fg='yellow')} {note}" for note in diagnosis["notes"])


def _conclusion(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis["explanation"]:
        yield f"{click.style('cause:', fg='red', bold=True)} {diagnosis['explanation']}"
    if diagnosis["fix"]:
        yield f"{click.style('fix:', fg='cyan', bold=True)} {diagnosis['fix']}"
