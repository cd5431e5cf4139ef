"""Writing JSON in the layout that a file already has, so that diffs stay small."""

import json
import re
from dataclasses import dataclass
from typing import Any, Self

_WIDTH = 100
_FIRST_INDENT = re.compile(r"^([ \t]+)\S", re.MULTILINE)
_INLINE_OBJECT = re.compile(r'^(?:[^"\n{]++|"(?:[^"\\\n]++|\\.)*+")*+\{[ \t]*"', re.MULTILINE)
_INLINE_ARRAY = re.compile(r'": *\[ *["\d]')
_scalar = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True, slots=True)
class Layout:
    indent: str = "  "
    newline: str = "\n"
    inline_objects: bool = False  # put what fits on one line
    inline_arrays: bool = False

    @classmethod
    def of(cls, text: str, *, crlf: bool) -> Self:
        indent = _FIRST_INDENT.search(text)
        terse = _INLINE_OBJECT.search(text) is not None
        return cls(
            indent=indent[1][:8] if indent else "  ",
            newline="\r\n" if crlf else "\n",
            inline_objects=terse,
            inline_arrays=terse or _INLINE_ARRAY.search(text) is not None,
        )


def render_value(
    value: Any, layout: Layout, margin: str = "", taken: int = 0, *, inline: bool = False
) -> str:
    """Render a value for a line that begins with `margin` and has `taken` more characters."""
    text = _one_line(value) if inline else _render(value, layout, margin, len(margin) + taken)
    return text.replace("\n", layout.newline)


def _render(value: Any, layout: Layout, margin: str, taken: int) -> str:
    if not value or not isinstance(value, dict | list):
        return _one_line(value)
    is_plain_list = isinstance(value, list) and not any(isinstance(v, dict) for v in value)
    if layout.inline_objects or (layout.inline_arrays and is_plain_list):
        line = _one_line(value)
        if taken + len(line) < _WIDTH:
            return line
    inner = margin + layout.indent
    if isinstance(value, dict):
        brackets, items = "{}", [(f"{inner}{_scalar(key)}: ", item) for key, item in value.items()]
    else:
        brackets, items = "[]", [(inner, item) for item in value]
    body = ",\n".join(lead + _render(item, layout, inner, len(lead)) for lead, item in items)
    return f"{brackets[0]}\n{body}\n{margin}{brackets[1]}"


def _one_line(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(k)}: {_one_line(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_one_line, value)) + "]"
    return repr(value) if isinstance(value, float) else _scalar(value)
