"""The latest request that failed in a service, from its traces."""

import asyncio
from contextlib import suppress

from ....core.errors import RuneyaError
from ....core.logs.chunk import Role
from ....core.logs.masking import Masker
from ....core.logs.query import LogFilter, LogQuery
from ....core.traces.ids import with_trace
from ..traces.reading import Traces
from .answer import FailedRequest, RequestLine
from .context import DiagnosisContext, Subject

_LINES = 10
_LONGEST = 600
_SLACK_MS = 5000


async def latest_failed_request(
    context: DiagnosisContext, subjects: list[Subject]
) -> FailedRequest | None:
    """Look no further back than the start of each subject's latest run."""
    assert context.data
    traces = Traces(context.data)
    began = {
        each.unit.id: 1000
        * (each.row.started_at or (each.memory and each.memory.latest.began) or 0)
        for each in subjects
    }
    if not (found := await asyncio.to_thread(traces.store.latest_failure, began)):
        return None
    trace = await asyncio.to_thread(traces.one, found)
    span = next(each for each in trace.spans if each.id == trace.failing_span)
    mask, ts = Masker(context.plan.secrets).mask_text, trace.summary.start_us // 1000
    wanted, lines = with_trace(LogFilter(since=ts - _SLACK_MS), found), list[RequestLine]()
    for key in context.subjects.keys() & {each.service_id for each in trace.spans}:
        unit = context.subjects[key].unit
        with suppress(RuneyaError):  # the other services' lines still help
            chunks = await context.read_log(unit, LogQuery((key,), wanted, last=_LINES))
            lines += (
                RequestLine(
                    unit.label, record["seq"], record["ts"], mask(record["text"])[:_LONGEST]
                )
                for chunk in chunks
                if chunk.role is Role.MATCH
                for record in chunk.records(unit.label)
            )
    return FailedRequest(
        trace=found,
        name=mask(trace.summary.name),
        ts=ts,
        service=span.service,
        span=mask(span.name),
        error=mask(span.error or "")[:_LONGEST],
        stack=span.stack and mask(span.stack),
        lines=tuple(sorted(lines, key=lambda line: (line.ts, line.seq))[-_LINES:]),
    )
