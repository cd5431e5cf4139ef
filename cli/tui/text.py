"""Other programs' text, made safe to draw."""

import re

from rich.text import Text

from ...core.logs.ansi import keep_only_colours

_UNDRAWABLE = re.compile(r"\x1b\[[0-9;:]{100,}m|[\x7f\u2028-\u202e\u2066-\u2069]")


def safe_text(text: str, style: str = "") -> Text:
    """Keep the colours and line breaks of `text`, and drop every other control."""
    kept = _UNDRAWABLE.sub("", keep_only_colours(text.encode(errors="replace")).decode())
    drawn = Text.from_ansi(kept, style=style, end="")
    drawn.plain = drawn.plain.replace("\x1b", " ")
    drawn.expand_tabs(4)
    return drawn


def safe_line(text: str, style: str = "") -> Text:
    return safe_text(text.replace("\n", " "), style)
