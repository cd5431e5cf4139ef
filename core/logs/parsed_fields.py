"""Masking the JSON that a parser attached to lines, so that it stays JSON."""

import json
from typing import Any

from .masking import Masker


def mask_fields(fields: bytes, masker: Masker) -> bytes:
    """`fields` has a JSON object, or nothing, on each line."""
    if masker.mask(fields) == fields:
        return fields
    return b"\n".join(_mask_line(line, masker) for line in fields.split(b"\n"))


def _mask_line(line: bytes, masker: Masker) -> bytes:
    if masker.mask(line) == line:
        return line
    try:
        masked = json.dumps(_mask_value(json.loads(line), masker)).encode()
    except (ValueError, RecursionError):
        return b""
    return masked if masker.mask(masked) == masked else b""  # a secret that spans values


def _mask_value(value: Any, masker: Masker) -> Any:
    if isinstance(value, dict):
        return {masker.mask_text(key): _mask_value(each, masker) for key, each in value.items()}
    if isinstance(value, list):
        return [_mask_value(each, masker) for each in value]
    text = value if isinstance(value, str) else json.dumps(value)
    return value if (masked := masker.mask_text(text)) == text else masked
