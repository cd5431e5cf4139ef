"""Trace ids as people paste them, and as logs spell them."""

import re
from dataclasses import replace

from ..errors import BadRequest
from ..logs.query import LogFilter

ID_LENGTH = 32
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")


def parse_trace_id(text: str, *, whole: bool = False) -> str:
    """Return the hex digits of an id, or of its beginning."""
    written = text.strip().strip("'\"").lower()
    if header := _TRACEPARENT.fullmatch(written):
        return header[1]
    digits = re.sub("^0x|^1-|-", "", written)
    if not re.fullmatch("[0-9a-f]{4,32}", digits):
        fix = "Give its first 4 to 32 hex digits. To find one: runeya traces --service NAME"
        raise BadRequest(f"'{text[:80]}' is no trace id.", fix, field="trace")
    if whole and len(digits) < ID_LENGTH:
        raise BadRequest(f"{digits} is no whole trace id.", "Give all 32 digits.", field="trace")
    return digits


def with_trace(wanted: LogFilter, trace: str) -> LogFilter:
    """Narrow a filter to the lines with a whole id: bare, as a UUID, or as X-Ray writes it."""
    parts = (trace[:8], trace[8:12], trace[12:16], trace[16:20], trace[20:])
    pattern = "-?".join(parts)
    if not trace[:16].strip("0"):  # a 64-bit id is logged without its padding
        pattern = trace[16:]
    if wanted.pattern:
        return replace(wanted, exclude=(*wanted.exclude, f"(?i)^(?!.*{pattern})"))
    return replace(wanted, pattern=f"(?i){pattern}")
