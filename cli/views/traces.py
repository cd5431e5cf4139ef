"""Traces as text: a list's rows, and a waterfall."""

import time
from collections.abc import Iterator
from typing import Any

from .output import pad, styled, width

Json = dict[str, Any]
HEADER = ("TRACE", "TIME", "SERVICE", "NAME", "STATUS", "TOOK", "SPANS", "ERROR")
SHORT_ID = 12
_BAR = 30
_DEEPEST = 12
_STACK_LINES = 16


def cells(summary: Json) -> tuple[str, ...]:
    status = str(summary["status"] or ("error" if summary["failed"] else "ok"))
    error = (
        f"{summary['failedIn']}: {printable(summary['error'], 100)}" if summary["failed"] else ""
    )
    return (
        summary["id"][:SHORT_ID],
        _moment(summary["startUs"]),
        printable(summary["service"]),
        printable(summary["name"], 40),
        styled(status, "red") if summary["failed"] else status,
        _duration(summary["durationUs"]),
        str(summary["spanCount"]),
        error,
    )


def waterfall(trace: Json) -> Iterator[str]:
    summary, spans = trace["summary"], trace["spans"]
    facts = (summary["status"], _duration(summary["durationUs"]), _moment(summary["startUs"]))
    yield "  ".join([styled(printable(summary["name"]), "bold"), *map(str, filter(None, facts))])
    yield styled(f"trace {summary['id']}", "dim")
    yield ""
    services = [printable(span["service"], 24) for span in spans]
    names = ["  " * min(span["depth"], _DEEPEST) + printable(span["name"], 40) for span in spans]
    sizes = max(map(width, services)), max(map(width, names))
    scale = _BAR / max(summary["durationUs"], 1)
    for span, service, name in zip(spans, services, names, strict=True):
        left = min(_BAR - 1, max(0, int((span["startUs"] - summary["startUs"]) * scale)))
        length = min(_BAR - left, max(1, round(span["durationUs"] * scale)))
        bar = " " * left + styled("█" * length, "red" if span["failed"] else "cyan")
        error = styled(f"  ✗ {printable(span['error'], 60)}", "red") if span["failed"] else ""
        took = _duration(span["durationUs"])
        yield f"{pad(service, sizes[0])}  {pad(name, sizes[1])}  {pad(bar, _BAR)} {took:>8}{error}"
    if (unlisted := summary["spanCount"] - len(spans)) > 0:
        yield f"{unlisted:,} later spans are not shown."


def failure(trace: Json) -> Iterator[str]:
    for span in trace["spans"]:
        if span["id"] == trace["failingSpan"]:
            yield from describe_failure(span["service"], span["name"], span["error"], span["stack"])


def describe_failure(service: str, span: str, error: str, stack: str | None) -> Iterator[str]:
    place = f"It failed in {printable(service)}, at {printable(span)}:"
    yield f"{place} {styled(printable(error, 600), 'red')}"
    lines = (stack or "").strip("\n").splitlines()
    if (cut := len(lines) - _STACK_LINES) > 1:  # the cause is at one end or the other
        lines[_STACK_LINES // 2 : -_STACK_LINES // 2] = [f"… {cut} more lines"]
    yield from (f"  {styled('│', 'dim')} {printable(line)}" for line in lines)


def printable(text: str, longest: int = 300) -> str:
    """Keep a service's text on one line, and from controlling the terminal."""
    shown = "".join(each if each.isprintable() else " " for each in text[:longest])
    return shown if len(text) <= longest else f"{shown[:-1]}…"


def _duration(us: int) -> str:
    if us >= 999_500:
        return f"{us / 1e6:,.2f} s"
    return f"{us / 1000:.{2 if us < 1000 else 1 if us < 100_000 else 0}f} ms"


def _moment(us: int) -> str:
    then = time.localtime(us / 1e6)
    return time.strftime("%T" if then[:3] == time.localtime()[:3] else "%F %T", then)
