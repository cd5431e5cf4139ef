"""Just enough OpenTelemetry to need no install. A real service would use its language's SDK."""

import json
import os
import time
import traceback
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

INTERNAL, SERVER, CLIENT = 1, 2, 3
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
traceparent = ContextVar("traceparent", default="")
_finished: ContextVar[list[dict[str, Any]]] = ContextVar("finished")


def trace_id() -> str:
    return traceparent.get()[3:35]


@contextmanager
def span(name: str, kind: int = INTERNAL, caller: str = "") -> Iterator[dict[str, Any]]:
    """Time a block, and yield its attributes. `caller` is a request's traceparent header."""
    outer, attributes = traceparent.get(), {}
    parent = outer or caller or f"00-{os.urandom(16).hex()}--01"
    _, trace, parent_id, flags = parent.split("-")[:4]
    record = {"traceId": trace, "spanId": os.urandom(8).hex(), "parentSpanId": parent_id}
    record |= {"name": name, "kind": kind, "startTimeUnixNano": time.time_ns()}
    if not outer:
        _finished.set([])
    traceparent.set(f"00-{trace}-{record['spanId']}-{flags}")
    try:
        yield attributes
    except Exception as error:
        raised = {"exception.type": type(error).__name__, "exception.message": str(error)}
        raised["exception.stacktrace"] = traceback.format_exc()
        event = {"name": "exception", "timeUnixNano": time.time_ns(), "attributes": _pairs(raised)}
        record |= {"status": {"code": 2}, "events": [event]}
        raise
    finally:
        traceparent.set(outer)
        record |= {"endTimeUnixNano": time.time_ns(), "attributes": _pairs(attributes)}
        _finished.get().append(record)
        if not outer:
            _export(_finished.get())


def _pairs(values: dict[str, Any]) -> list[dict[str, Any]]:
    kinds = {str: "stringValue", int: "intValue"}
    return [{"key": key, "value": {kinds[type(each)]: each}} for key, each in values.items()]


def _export(spans: list[dict[str, Any]]) -> None:
    """Send spans to where the variables say, which "telemetry": true has set."""
    if endpoint := os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT"):
        given = os.environ.get("OTEL_EXPORTER_OTLP_HEADERS", "").split(",")
        headers = dict(pair.split("=", 1) for pair in given if pair)
        body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()
        headers["Content-Type"] = "application/json"
        with suppress(OSError):
            direct.open(
                urllib.request.Request(f"{endpoint}/v1/traces", body, headers), timeout=2
            ).close()
