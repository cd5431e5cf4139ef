"""Searching a long log on every core, a segment at a time."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice, pairwise

from ...core.logs.chunk import LogChunk
from ...core.logs.segment import list_segments
from ...core.process.forking import calling_in_child, can_fork
from .scanner import Scanner

_FEWEST_SEGMENTS = 3
_MOST_WORKERS = 8


def forward_in_parallel(scanner: Scanner, start: int, stop: int) -> Iterator[LogChunk]:
    """Give what `scanner.forward` gives, for a filter that judges each line by itself."""
    cuts = [first for first in list_segments(scanner.log.folder)[1:] if start < first < stop]
    calls = [partial(_search, scanner, *span) for span in pairwise([start, *cuts, stop])]
    count = min(len(os.sched_getaffinity(0)), len(calls), _MOST_WORKERS) if can_fork() else 1
    if count < 2 or len(calls) < _FEWEST_SEGMENTS:
        yield from scanner.forward(start, stop)
        return
    with ExitStack() as stack:
        workers = [stack.enter_context(calling_in_child(calls[n::count])) for n in range(count)]
        for worker in islice(cycle(workers), len(calls)):
            yield from next(worker)


def _search(scanner: Scanner, start: int, stop: int) -> list[LogChunk]:
    return list(scanner.forward(start, stop))
