"""Several agents' answers to one query, made into the answer that one agent would have given."""

from collections import defaultdict, deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from typing import Any

from ...core.logs.excerpt import Excerpt, Role


async def by_time(
    sources: Sequence[AsyncIterator[list[Excerpt]]],
) -> AsyncGenerator[list[Excerpt], None]:
    """It holds one batch of each source, however long they are."""
    waiting = {source: deque[Excerpt]() for source in sources}
    while True:
        for source, held in list(waiting.items()):
            while not held and source in waiting:
                if (batch := await anext(source, None)) is None:
                    del waiting[source]
                held += batch or ()
        if not waiting:
            return
        merged = []
        while all(waiting.values()):
            merged.append(min(waiting.values(), key=lambda held: held[0].ts).popleft())
        yield merged


def keep(excerpts: list[Excerpt], count: int, context: int, newest: bool) -> list[Excerpt]:
    """The newest or the oldest `count` matches, with their context and the notices among them."""
    kept: list[Excerpt] = []
    matched: dict[str, list[Excerpt]] = defaultdict(list)
    for excerpt in reversed(excerpts) if newest else excerpts:
        if excerpt.role is Role.CONTEXT or (count > 0 and excerpt.role is not Role.MATCH):
            kept.append(excerpt)
        elif count > 0:
            taken, count = min(count, excerpt.count), count - excerpt.count
            first = excerpt.count - taken if newest else 0
            kept.append(excerpt.part(first, first + taken))
            matched[excerpt.owner].append(kept[-1])
    spans = {
        owner: (min(e.seq for e in found) - context, max(e.end for e in found) + context)
        for owner, found in matched.items()
    }
    trimmed = []
    for excerpt in reversed(kept) if newest else kept:
        low, high = spans.get(excerpt.owner, (0, 0))
        start, stop = max(low - excerpt.seq, 0), min(high - excerpt.seq, excerpt.count)
        if excerpt.role is not Role.CONTEXT:
            trimmed.append(excerpt)
        elif start < stop:
            trimmed.append(excerpt.part(start, stop))
    return trimmed


def one_histogram(parts: Sequence[dict[str, Any]], size: int) -> dict[str, Any]:
    """Each bar goes, whole, into the common bar that holds its start."""
    parts = [part for part in parts if part["bars"]]
    if len(parts) < 2:
        return parts[0] if parts else {"start": 0, "width": 1, "bars": []}
    start = min(part["start"] for part in parts)
    end = max(part["start"] + part["width"] * len(part["bars"]) for part in parts)
    width, bars = (end - start) // size + 1, [[0, 0, 0] for _ in range(size)]
    for part in parts:
        for index, counts in enumerate(part["bars"]):
            bar = bars[(part["start"] + index * part["width"] - start) // width]
            bar[:] = map(sum, zip(bar, counts, strict=True))
    levelled = max(part.get("levelledFrom") or 0 for part in parts)
    return {"start": start, "width": width, "bars": bars, "levelledFrom": levelled or None}
