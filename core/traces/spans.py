"""A span as it is stored: masked, and within a size."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import msgspec

from ..logs.masking import Masker

_LONGEST_NAME = 300
_LONGEST_MESSAGE = 1000
_LONGEST_VALUE = 16 * 1024
_LARGEST_DETAIL = 64 * 1024
_RARE_ESCAPE = re.compile(r'\\[^"n]')  # in JSON; it could hide a secret from a search of the batch


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


class SpanRow(NamedTuple):
    trace: str
    id: str
    parent: str
    unit: str
    service: str
    name: str
    kind: int  # as OTLP numbers it
    start_us: int
    end_us: int
    failed: bool
    message: str  # of its status
    detail: str  # JSON: its scope, attributes, events and links


def mask_spans(rows: Sequence[SpanRow], masker: Masker) -> list[SpanRow]:
    """Mask spans, and only then cut them. One search clears a whole batch that holds no secret."""
    text = "\n".join([f"{row.name}\n{row.message}\n{row.detail}" for row in rows]).encode()
    if b"\\" in text:  # SQL and stack traces are full of these two
        text += text.replace(b'\\"', b'"').replace(b"\\n", b"\n")
    is_clean, mask = masker.mask(text) == text, cache(masker.mask_text)
    return [
        row
        if is_clean
        and not _RARE_ESCAPE.search(row.detail)
        and len(row.detail) <= _LONGEST_VALUE
        and len(row.name) + len(row.message) <= _LONGEST_NAME
        else _rewritten(row, mask)
        for row in rows
    ]


def _rewritten(row: SpanRow, mask: Callable[[str], str]) -> SpanRow:
    def clean(value: Any, longest: int) -> Any:
        if isinstance(value, str):
            return _cut(mask(value), longest)
        if isinstance(value, dict):
            return {clean(key, longest): clean(each, longest) for key, each in value.items()}
        if isinstance(value, list):
            return [clean(each, longest) for each in value]
        is_secret = type(value) in (int, float) and mask(str(value)) != str(value)
        return mask(str(value)) if is_secret else value

    def detail(longest: int, most: int | None) -> str:
        """Leave our own keys alone, since a secret may be a word such as "name"."""
        events = sorted(whole["events"], key=lambda event: event["name"] != "exception")[:most]
        return to_json(
            {
                "scope": clean(whole["scope"], _LONGEST_NAME),
                "attributes": clean(dict([*whole["attributes"].items()][:most]), longest),
                "events": [
                    event | {key: clean(event[key], longest) for key in ("name", "attributes")}
                    for event in events
                ],
                "links": whole["links"][:most],
                "cut": whole.get("cut", False) or most is not None,
            }
        )

    whole = json.loads(row.detail)
    attempts = (detail(*limits) for limits in ((_LONGEST_VALUE, None), (2048, 16), (0, 0)))
    return row._replace(
        name=clean(row.name, _LONGEST_NAME),
        message=clean(row.message, _LONGEST_MESSAGE),
        detail=next(each for each in attempts if len(each) <= _LARGEST_DETAIL),
    )


def _cut(text: str, longest: int) -> str:
    """Drop the middle, since a stack trace has its point at one end or the other."""
    if len(text) <= longest:
        return text
    kept = longest // 2 - 20
    return f"{text[:kept]}…[{len(text) - 2 * kept:,} characters cut]…{text[-kept:]}"
