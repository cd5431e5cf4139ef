"""Writing HCL, laid out as `nomad fmt` would."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Self

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_OPENER = re.compile(r"([$%]+)\{")


class Expression(str):
    """HCL that is written as it stands."""


@dataclass(frozen=True, slots=True)
class Heredoc:
    lines: Sequence[str]  # printable, and not indented


Value = str | int | bool | Heredoc | Sequence[str]


@dataclass(slots=True)
class Block:
    head: str
    comment: str = ""
    attributes: dict[str, Value] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def set(self, **attributes: Value | None) -> Self:
        self.attributes |= {key: value for key, value in attributes.items() if value is not None}
        return self

    def add(self, kind: str, label: str | None = None, comment: str = "") -> "Block":
        self.blocks.append(Block(kind if label is None else f"{kind} {quote(label)}", comment))
        return self.blocks[-1]

    def lines(self) -> Iterator[str]:
        if self.comment:
            yield from (f"# {line}" for line in self.comment.split("\n"))
        paragraphs = [list(self._attribute_lines()), *(list(b.lines()) for b in self.blocks)]
        body = [line for lines in filter(None, paragraphs) for line in ["", *lines]][1:]
        yield f"{self.head} {{{'' if body else '}'}"
        if body:
            yield from (f"  {line}" if line else "" for line in body)
            yield "}"

    def _attribute_lines(self) -> Iterator[str]:
        runs = groupby(self.attributes.items(), lambda item: isinstance(item[1], Heredoc))
        for index, (_, run) in enumerate(runs):
            items = list(run)
            width = max(len(key) for key, _ in items)
            yield from [""] if index else []
            for key, value in items:
                if isinstance(value, Heredoc):
                    yield f"{key} = <<-EOT"
                    yield from (f"  {_without_openers(line)}" for line in value.lines)
                    yield "EOT"
                else:
                    yield f"{key:<{width}} = {_value(value)}"


def escape(text: str) -> str:
    """`text` for the inside of a quoted string."""
    return _without_openers("".join(map(_character, text)))


def quote(text: str) -> str:
    return f'"{escape(text)}"'


def _character(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\U{ord(character):08x}"


def _without_openers(text: str) -> str:
    # Doubling the last sign is ambiguous after another sign, so such a run is written as a string.
    return _OPENER.sub(lambda m: m[1] * 2 + "{" if len(m[1]) == 1 else f'${{"{m[1]}"}}{{', text)


def _value(value: str | int | bool | Sequence[str]) -> str:
    if isinstance(value, Expression):
        return value
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, int):
        return str(value).lower()
    return f"[{', '.join(map(_value, value))}]"
