"""Results go to stdout and everything else to stderr, in colour only on a terminal."""

import json
import os
import sys
from collections.abc import Sequence
from typing import Any, TextIO

import click

from ..core.errors import RuneyaError
from ..core.logs.ansi import strip_text_escapes

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def result(text: str) -> None:
    click.echo(text, color=coloured(sys.stdout))


def note(text: str) -> None:
    click.echo(text, err=True, color=coloured(sys.stderr))


def warn(text: str) -> None:
    note(f"{click.style('warning:', fg='yellow', bold=True)} {text}")


def show_error(error: RuneyaError) -> None:
    note(describe_error(error))


def describe_error(error: RuneyaError) -> str:
    fix = f"\n  {click.style('fix:', fg='cyan')} {error.fix}" if error.fix else ""
    return f"{click.style('error:', fg='red', bold=True)} {error.message}{fix}"


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns. Cells may be styled; the last column is never padded or cut."""
    lines = [[click.style(title, dim=True) for title in header], *rows]
    widths = [max(width(line[column]) for line in lines) for column in range(len(header))]
    result(
        "\n".join(
            "  ".join(pad(cell, size) for cell, size in zip(line, widths, strict=True)).rstrip()
            for line in lines
        )
    )


def pad(text: str, size: int) -> str:
    return text + " " * (size - width(text))


def width(text: str) -> int:
    """How many terminal cells `text` takes."""
    bare = strip_text_escapes(text)
    if bare.isascii():
        return len(bare)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in bare)
