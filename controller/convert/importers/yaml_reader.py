"""YAML with every scalar as it was typed, so that `no`, `22:22` and `0755` stay what they are.

It is built from the parser's events, which lets it stop at a limit before the work is done.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from ....core.errors import InvalidState
from ...state.store.json_reader import DEEPEST
from ...state.store.text_files import line_at
from .source import Source
from .tables import Table, checked_text

_LARGEST = 8 * 2**20  # characters, with aliases expanded
_NODE_COST = 32
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Plain(str):
    """A scalar with no quotes, which some tools read as a number or a boolean."""


@dataclass(frozen=True, slots=True)
class _Node:
    value: Any
    size: int = _NODE_COST
    height: int = 0


def read_yaml(source: Source, on_repeat: Callable[[str, str], None] | None = None) -> Any:
    """A key that a mapping has twice is an error, unless `on_repeat` takes the warning."""
    try:
        return _Builder(source, on_repeat).document()
    except yaml.MarkedYAMLError as error:
        raise _explained(error, source) from None
    except yaml.YAMLError:
        odd = (i for i, c in enumerate(source.text) if not c.isprintable() and not c.isspace())
        raise InvalidState(
            f"{source.place(line_at(source.text, next(odd, 0)))}: there is a control character.",
            "Remove it.",
        ) from None


class _Builder:
    def __init__(self, source: Source, on_repeat: Callable[[str, str], None] | None) -> None:
        self._source = source
        self._on_repeat = on_repeat
        self._events: Iterator[Any] = yaml.parse(source.text, _LOADER)
        self._anchors: dict[str, _Node] = {}

    def document(self) -> Any:
        value = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, 0)
                if value is not None and node.value is not None:
                    raise self._error(event, "a second document starts", "Keep one in each file.")
                value = value if node.value is None else node.value
        return value

    def _node(self, event: Any, depth: int) -> _Node:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                fix = "Define the anchor above, or put a text that starts with * in quotes."
                raise self._error(event, "an alias has no anchor before it", fix)
            node = self._anchors[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            node = _Node(self._scalar(event), _NODE_COST + len(event.value))
        else:
            self._check_depth(event, depth + 1)
            node = self._collection(event, depth + 1)
        self._check_depth(event, depth + node.height)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: Any) -> str | None:
        text = checked_text(event.value, self._place(event))
        if event.style or event.tag == "tag:yaml.org,2002:str":
            return text
        if text[:1] in ("“", "‘") and text[-1] in "”’":
            raise self._error(event, "a value is in curly (smart) quotes", "Use straight ones.")
        if re.match(r"[\w.-]+:\xa0", text):  # a key and its value, which YAML reads as one text
            raise self._error(event, "a no-break space follows a colon", "Use a plain one.")
        return None if text in _NULLS else Plain(text)

    def _collection(self, start: Any, depth: int) -> _Node:
        items: list[tuple[Any, Any]] = []
        size, height = _NODE_COST, 0
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            node = self._node(event, depth)
            size, height = size + node.size, max(height, node.height)
            if size > _LARGEST:
                complaint = "the content passes the limit of 8 MiB once its aliases are expanded"
                raise self._error(event, complaint, "Use fewer aliases of aliases.")
            items.append((event, node.value))
        if isinstance(start, yaml.SequenceStartEvent):
            return _Node([value for _, value in items], size, height + 1)
        return _Node(self._table(start, items), size, height + 1)

    def _table(self, start: Any, items: list[tuple[Any, Any]]) -> Table:
        table, merged = Table(self._place(start)), []
        for (event, key), (valued, value) in zip(items[::2], items[1::2], strict=True):
            if isinstance(key, dict | list):
                fix = "Put a value that starts with { or [ in quotes."
                raise self._error(event, "a key is not text", fix)
            if key == "<<" and isinstance(key, Plain):
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(other, Table) for other in merged):
                    raise self._error(event, "<< merges what is no mapping", "Write <<: *anchor.")
                continue
            key = str(getattr(event, "value", "") if key is None else key)
            if key.startswith("\xa0"):
                raise self._error(event, "it is indented with no-break spaces", "Use plain ones.")
            if key in table:
                if not self._on_repeat:
                    raise self._error(event, f"the key {key[:80]} is there twice", "Remove one.")
                complaint = f"the key {key[:80]} is there twice, and the last one counts."
                self._on_repeat(self._place(event), complaint)
            if (tag := getattr(valued, "tag", None)) in ("!reset", "!override"):
                table.replacing.add(key)
            table.put(key, None if tag == "!reset" else value, self._place(event))
        for other in merged:  # a mapping's own keys win, and then the first that is merged
            for key in other:
                if key not in table:
                    table.put(key, other[key], other.places[key])
        return table

    def _check_depth(self, event: Any, depth: int) -> None:
        if depth > DEEPEST:
            raise self._error(event, f"nesting passes the limit of {DEEPEST} levels", "Flatten it.")

    def _place(self, event: Any) -> str:
        return self._source.place(event.start_mark.line + 1)

    def _error(self, event: Any, complaint: str, fix: str) -> InvalidState:
        return InvalidState(f"{self._place(event)}: {complaint}.", fix)


def _explained(error: yaml.MarkedYAMLError, source: Source) -> InvalidState:
    """The parser's own message is not shown whole, as it quotes the text."""
    unclosed = "quoted scalar" in (error.context or "") or "':'" in (error.problem or "")
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    lines = source.text.split("\n")
    index = min(mark.line if mark else 0, len(lines) - 1)
    nearby = "".join(lines[max(0, index - 1) : index + 1])
    if "nesting" in (error.problem or ""):  # libyaml looks ahead, and may get there before us
        cause, fix = f"nesting passes the limit of {DEEPEST} levels", "Flatten it."
    elif re.match(r" *\t", lines[index]):
        cause, fix = "it is indented with a tab", "YAML takes only spaces there."
    elif "\xa0" in nearby:
        cause, fix = "there is a no-break space", "Replace it with a plain one."
    elif lines[index].startswith("```") or lines[0].startswith("```"):
        cause, fix = "there is a Markdown code fence", "Delete the lines with ```."
    else:
        cause = f"this is not valid YAML ({error.problem})"
        fix = "Check the indentation and the quotes. A value that holds ': ' needs quotes."
    return InvalidState(f"{source.place(index + 1)}: {cause}.", fix)
