"""Results go to stdout and everything else to stderr, in colour only on a terminal.

It does without click, so that a plain `status` can.
"""

import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, TextIO

from ...core.errors import RuneyaError
from ...core.logs.ansi import strip_text_escapes

_LOOKS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "magenta": 35, "cyan": 36}
_STYLE = re.compile(r"\x1b\[[;?0-9]*[a-zA-Z]")


def styled(text: str, *looks: str) -> str:
    return "".join(f"\x1b[{_LOOKS[look]}m" for look in looks) + f"{text}\x1b[0m"


def coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def result(text: str) -> None:
    _echo(text, err=False)


def note(text: str) -> None:
    _echo(text, err=True)


def warn(text: str) -> None:
    note(f"{styled('warning:', 'yellow', 'bold')} {text}")


def show_error(error: RuneyaError) -> None:
    note(describe_error(error))


def describe_error(error: RuneyaError) -> str:
    fix = f"\n  {styled('fix:', 'cyan')} {error.fix}" if error.fix else ""
    return f"{styled('error:', 'red', 'bold')} {error.message}{fix}"


def print_json(value: Any) -> None:
    result(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Aligned columns. Cells may be styled; the last column is never padded or cut."""
    lines = [[styled(title, "dim") for title in header], *rows]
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


def _echo(text: str, err: bool) -> None:
    stream = sys.stderr if err else sys.stdout
    if text.isascii():
        stream.write(f"{text if coloured(stream) else _STYLE.sub('', text)}\n")
        stream.flush()
    else:
        import click  # it fixes a stream whose encoding is wrong

        click.echo(text, err=err, color=coloured(stream))
