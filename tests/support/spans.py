from runeya.core.traces.spans import SpanRow, to_json

START = 1_800_000_000_000_000
ROOMY = 2**30


def span(trace, number, parent=0, service="web", at=0, took=10, attributes=None, **fields):
    """A stored span, with small numbers for its ids and times."""
    detail = {"scope": "", "attributes": attributes or {}, "events": [], "links": []}
    return SpanRow(
        *(f"{trace:032x}", f"{number:016x}", f"{parent:016x}" if parent else ""),
        *(f"{service}-id", service, f"span {number}", 2, START + at, START + at + took),
        *(False, "", to_json(detail)),
    )._replace(**fields)
