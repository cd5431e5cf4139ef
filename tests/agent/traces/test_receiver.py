import asyncio
import gzip
import json
import random
import socket
from io import BytesIO
from types import SimpleNamespace

import aiohttp
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from runeya.agent.traces import otlp
from runeya.agent.traces.receiver import Receiver
from runeya.core.errors import BadRequest
from runeya.core.logs.masking import Masker
from runeya.core.protocol.spec import LogSettings
from runeya.core.protocol.telemetry import TOKEN_HEADER, ReceiverAddress, Sender
from runeya.core.traces.store import SpanStore

WEB = Sender("web-id", "café/web")
JSON, PROTOBUF = "application/json", "application/x-protobuf"
SECRETS = ('pa"ss\\wörd\n2', "name", "73519402", 'say "hi"\nto me')
SPAN = {"traceId": "AB" * 16, "spanId": "cd" * 8, "name": "GET", "startTimeUnixNano": "5000"}


def as_json(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}], "new": 1}).encode()


def as_protobuf():
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    spans.add(trace_id=b"\xab" * 16, span_id=b"\xcd" * 8, name="GET", start_time_unix_nano=5000)
    return request.SerializeToString()


def with_values(**values):
    return SPAN | {"attributes": [{"key": key, "value": each} for key, each in values.items()]}


@pytest.fixture
async def rig(tmp_path):
    home = SimpleNamespace(
        logs=tmp_path / "logs", masker=Masker(SECRETS), log_settings=LogSettings(), can_mask=True
    )
    receiver, store = Receiver(home, None), SpanStore(tmp_path)
    serving = asyncio.create_task(receiver.serve())

    async def post(body, kind=JSON, method="POST", path="/v1/traces", **more):
        headers = {TOKEN_HEADER: receiver.address.token_for(WEB), "Content-Type": kind}
        headers |= {name.replace("_", "-"): value for name, value in more.items()}
        data = BytesIO(body) if isinstance(body, bytes) else body
        url = receiver.address.url + path
        async with session.request(method, url, data=data, headers=headers) as answer:
            assert answer.content_type == (JSON if kind.startswith(JSON) else PROTOBUF)
            return answer.status, await answer.read()

    async with aiohttp.ClientSession() as session:
        yield SimpleNamespace(
            post=post, home=home, receiver=receiver, store=store, rows=lambda: store.after(0)[0]
        )
    serving.cancel()
    await asyncio.wait([serving])


async def test_each_encoding_gives_the_same_span_and_a_repeat_adds_none(rig):
    assert await rig.post(as_protobuf(), PROTOBUF) == (200, b"")
    (stored,) = rig.rows()
    assert (stored.trace, stored.service, stored.start_us) == ("ab" * 16, "café/web", 5)
    assert otlp.decode(as_json(SPAN), True, WEB) == ([stored], 0)
    assert await rig.post(as_json(SPAN), f"{JSON}; charset=utf-8") == (200, b"{}")
    for body, kind in ((as_protobuf(), PROTOBUF), (as_json(SPAN), JSON), (b"", PROTOBUF)):
        assert (await rig.post(gzip.compress(body), kind, Content_Encoding="gzip"))[0] == 200
    assert rig.rows() == [stored]


async def test_an_invalid_span_is_counted_and_spares_the_others(rig):
    invalid = (SPAN | {"traceId": "0" * 32}, SPAN | {"spanId": "cd"}, {})
    status, body = await rig.post(as_json(SPAN | {"name": "half \ud83d"}, *invalid))
    assert (status, json.loads(body)["partialSuccess"]["rejectedSpans"]) == (200, "3")
    assert [row.name for row in rig.rows()] == ["half ?"]


async def test_a_bad_request_gets_its_status_and_stores_nothing(rig):
    async def endless():
        for _ in range(21):
            yield bytes(2**20)

    good, packed = as_json(SPAN), {"Content_Encoding": "gzip"}
    for status, body, options in [
        (401, good, {"x_runeya_token": ""}),
        (401, good, {"x_runeya_token": ReceiverAddress(0, "other").token_for(WEB)}),
        (404, good, {"path": "/v1/metrics"}),
        (405, b"", {"method": "GET"}),
        (415, good, {"Content_Encoding": "br"}),
        (400, b"[]", {}),
        (400, b"[" * 100_000, {}),
        (400, as_json(SPAN | {"traceId": SECRETS[2] + "x"}), {}),
        (400, good, packed),
        (400, gzip.compress(good)[:-9], packed),
        (413, gzip.compress(bytes(21 * 2**20), 1), packed),
        (413, endless(), {}),
        (413, as_json(*[{}] * 20_001), {}),
    ]:
        got, answer = await rig.post(body, **options)
        assert got == status, options
        assert json.loads(answer)["message"] and SECRETS[2].encode() not in answer
    assert (await rig.post(good, "text/plain"))[0] == 415
    status, answer = await rig.post(b"\xff\xff", PROTOBUF)
    assert status == 400 and "protobuf" in Status.FromString(answer).message
    assert rig.rows() == []


async def test_what_cannot_be_masked_or_stored_is_to_be_sent_again(rig):
    rig.home.can_mask = False
    assert (await rig.post(as_json(SPAN)))[0] == 503
    rig.home.can_mask = True
    rig.store.path.parent.mkdir()
    rig.store.path.write_bytes(b"damaged" * 1000)
    assert [(await rig.post(as_json(SPAN)))[0] for _ in range(2)] == [503, 200]
    assert len(rig.rows()) == 1


async def test_a_secret_is_masked_wherever_it_is_and_before_a_value_is_cut(rig):
    text = {"stringValue": SECRETS[0]}
    span = with_values(
        list={"arrayValue": {"values": [text]}},
        map={"kvlistValue": {"values": [{"key": SECRETS[0], "value": text}]}},
        number={"intValue": SECRETS[2]},
        long={"stringValue": SECRETS[2] * 9000},
        odd={"doubleValue": "NaN"},
        off={"boolValue": False},
    )
    span |= {"name": SECRETS[0], "status": {"code": 2, "message": SECRETS[0]}}
    span["events"] = [{"name": SECRETS[0], "attributes": [{"key": "a", "value": text}]}]
    await rig.post(as_json(span))
    await rig.post(as_json(with_values(only=text) | {"spanId": "ef" * 8}))
    quoted = {"stringValue": json.dumps(json.dumps(SECRETS[3]))}
    for number, value in enumerate(({"stringValue": SECRETS[3]}, quoted), 1):
        await rig.post(as_json(with_values(only=value) | {"spanId": f"{number:016}"}))
    assert ["to me" in row.detail for row in rig.rows()] == [False] * 4
    detail, mask = json.loads(rig.rows()[0].detail), "********"
    assert set(detail["attributes"].pop("long").split("…")[0]) == {"*"}
    assert detail["attributes"] == {
        "list": [mask],
        "map": {mask: mask},
        "number": mask,
        "odd": "nan",
        "off": False,
    }
    assert detail["events"] == [{"name": mask, "offsetUs": 0, "attributes": {"a": mask}}]
    assert "wörd".encode() not in rig.store.path.read_bytes()


async def test_an_oversized_span_is_cut_and_keeps_its_exception(rig):
    span = with_values(**{f"a{n}": {"stringValue": "x" * 5000} for n in range(100)})
    await rig.post(as_json(span | {"events": [{"name": "retry"}] * 50 + [{"name": "exception"}]}))
    (row,) = rig.rows()
    assert len(row.detail) <= 65536 and json.loads(row.detail)["cut"] and "exception" in row.detail


def test_a_damaged_body_is_decoded_or_refused():
    rng, refused = random.Random(1), 0
    for body, is_json in [(as_protobuf(), False), (as_json(with_values(a={"intValue": 1})), True)]:
        for _ in range(500):
            at = rng.randrange(len(body))
            damaged = body[:at] + rng.randbytes(rng.randrange(3)) + body[at + rng.randrange(4) :]
            try:
                rows, _ = otlp.decode(damaged, is_json, WEB)
            except BadRequest:
                refused += 1
            else:
                assert all(len(row.trace) == 32 and row.end_us >= row.start_us for row in rows)
    assert 0 < refused < 1000


async def test_the_users_own_variables_stay_and_their_collector_gets_no_token(rig):
    def added(**given):
        return rig.receiver.variables(WEB, given)

    ours = added()["OTEL_EXPORTER_OTLP_HEADERS"]
    assert added()["OTEL_EXPORTER_OTLP_ENDPOINT"] == rig.receiver.address.url
    assert "OTEL_SERVICE_NAME" not in added(OTEL_SERVICE_NAME="mine")
    assert "OTEL_SERVICE_NAME" not in added(OTEL_RESOURCE_ATTRIBUTES="a=b,service.name=mine")
    for key in ("OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"):
        assert added(**{key: "a=b"})[key] == f"a=b,{ours}"
    for key in ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        assert added(**{key: "http://127.0.0.1:1"}) == {"OTEL_SERVICE_NAME": WEB.label}
    metrics = added(OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="http://127.0.0.1:1")
    assert ours not in metrics.get("OTEL_EXPORTER_OTLP_HEADERS", "")


async def test_a_receiver_whose_port_was_taken_listens_elsewhere(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        earlier = ReceiverAddress(taken.getsockname()[1], "kept")
        moved = Receiver(rig.home, earlier)
    moved._listener.close()
    assert moved.address.port != earlier.port and moved.address.secret == "kept"
