"""The bodies of OTLP/HTTP: from an export request to rows, and the answers."""

import json
import math
import zlib
from base64 import b64encode
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from ...core.errors import BadRequest
from ...core.protocol.telemetry import PROBE_TRACE, Sender
from ...core.traces.spans import SpanRow, to_json

LARGEST_BODY = 20 * 2**20
_MOST_SPANS = 20_000
_NO_TRACE, _NO_SPAN = "0" * 32, "0" * 16
_HEX_FIELDS = ("traceId", "spanId", "parentSpanId")
_LARGEST_EXACT = 2**53  # in JavaScript


class TooLarge(BadRequest):
    http_status = 413

    def __init__(self) -> None:
        super().__init__(
            f"A request may have at most 20 MiB, also unpacked, and {_MOST_SPANS:,} spans.",
            "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE.",
        )


def gunzip(body: bytes) -> bytes:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        plain = unpacker.decompress(body, LARGEST_BODY + 1)
    except zlib.error:
        plain = b""
    if len(plain) > LARGEST_BODY:
        raise TooLarge
    if not unpacker.eof or unpacker.unused_data:
        raise BadRequest("The body is not one whole gzip stream.")
    return plain


def decode(body: bytes, is_json: bool, sender: Sender) -> tuple[list[SpanRow], int]:
    """Return the valid spans, and the number of the others."""
    request = _parse(body, is_json)
    if sum(len(each.spans) for r in request.resource_spans for each in r.scope_spans) > _MOST_SPANS:
        raise TooLarge
    rows, rejected = list[SpanRow](), 0
    for resource in request.resource_spans:
        # Spans go by their service's name in the stack. Any other that they claim is kept.
        name = _attributes(resource.resource.attributes).get("service.name", sender.label)
        alias = {} if name == sender.label else {"service.name": name}
        for scoped in resource.scope_spans:
            scope = scoped.scope.name
            for span in scoped.spans:
                if (row := _row(span, sender, scope, alias)) is None:
                    rejected += 1
                elif row.trace != PROBE_TRACE:
                    rows.append(row)
    return rows, rejected


def success(rejected: int, is_json: bool) -> bytes:
    response = service.ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = (
            "A span needs a trace id of 16 bytes, an id of 8 bytes and a start time."
        )
    return _encode(response, is_json)


def failure(message: str, is_json: bool) -> bytes:
    """Build a `google.rpc.Status`, whose message is the same field as that of a span's status."""
    return _encode(Status(message=message), is_json)


def _encode(message: Message, is_json: bool) -> bytes:
    if is_json:
        return json.dumps(json_format.MessageToDict(message)).encode()
    return message.SerializeToString()


def _parse(body: bytes, is_json: bool) -> service.ExportTraceServiceRequest:
    request = service.ExportTraceServiceRequest()
    try:
        if not is_json:
            request.ParseFromString(body)
            return request
        data = json.loads(body or b"{}", object_hook=_as_protobuf_json)
        if not isinstance(data, dict):
            raise ValueError
        scopes = (s for r in data.get("resourceSpans") or () for s in r.get("scopeSpans") or ())
        if sum(len(scope.get("spans") or ()) for scope in scopes) > _MOST_SPANS:
            raise TooLarge  # before the slow step
        return json_format.ParseDict(data, request, ignore_unknown_fields=True)
    except (
        *(DecodeError, json_format.Error, ValueError),
        *(TypeError, AttributeError, OverflowError, RecursionError),
    ):  # their messages quote the body, which may hold a secret
        form = "JSON, with ids in hex" if is_json else "protobuf"
        raise BadRequest(f"The body is no ExportTraceServiceRequest in {form}.") from None


def _as_protobuf_json(fields: dict[str, Any]) -> dict[str, Any]:
    """Respell ids from hex, and replace the half of a character that JavaScript cut in two."""
    for key, value in fields.items():
        if isinstance(value, str):
            if key in _HEX_FIELDS:
                fields[key] = b64encode(bytes.fromhex(value)).decode()
            elif not value.isascii():
                fields[key] = value.encode(errors="replace").decode()
    return fields


def _row(span: Any, sender: Sender, scope: str, alias: dict[str, Any]) -> SpanRow | None:
    trace, own, start = span.trace_id.hex(), span.span_id.hex(), span.start_time_unix_nano // 1000
    if len(trace) != 32 or len(own) != 16 or trace == _NO_TRACE or own == _NO_SPAN or not start:
        return None
    parent, status = span.parent_span_id.hex(), span.status
    detail = {
        "scope": scope,
        "attributes": _attributes(span.attributes) | alias,
        "events": [
            {
                "name": event.name,
                "offsetUs": max(0, event.time_unix_nano // 1000 - start),
                "attributes": _attributes(event.attributes),
            }
            for event in span.events[:]
        ],
        "links": [link.trace_id.hex() for link in span.links[:] if len(link.trace_id) == 16],
    }
    return SpanRow(
        trace,
        own,
        parent if len(parent) == 16 and parent != _NO_SPAN else "",
        sender.unit,
        sender.label,
        span.name,
        span.kind,
        start,
        max(start, span.end_time_unix_nano // 1000),
        status.code == Status.STATUS_CODE_ERROR,
        status.message,
        to_json(detail),
    )


def _attributes(pairs: Any) -> dict[str, Any]:
    # A slice is much quicker than iterating, which ends in an exception.
    return {pair.key: pair.value.string_value or _value(pair.value) for pair in pairs[:]}


def _value(value: Any) -> Any:
    match value.WhichOneof("value"):
        case "int_value":
            number = value.int_value
            return number if abs(number) <= _LARGEST_EXACT else str(number)
        case "double_value":
            number = value.double_value
            return number if math.isfinite(number) else str(number)
        case "array_value":
            return [_value(each) for each in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return value.bytes_value.decode(errors="backslashreplace")
        case kind:
            return kind and getattr(value, kind)
