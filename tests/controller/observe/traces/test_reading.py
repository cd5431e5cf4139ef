import asyncio
import json
import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from runeya.cli.views.traces import cells, failure, waterfall
from runeya.controller.observe.traces.collector import SpanCollector
from runeya.controller.observe.traces.reading import Traces
from runeya.controller.plan.plan import Plan
from runeya.controller.state.store.state_store import StateStore
from runeya.core.concurrency import ChangeSignal
from runeya.core.errors import RuneyaError, Unreachable
from runeya.core.paths import DataDir
from support.agent_rig import eventually
from support.spans import ROOMY, START, span

FIRST = f"{1:032x}"


@pytest.fixture
def data(tmp_path):
    return DataDir(tmp_path / ".runeya")


@pytest.fixture
def traces(data):
    data.path.mkdir()
    return Traces(data)


def test_every_span_is_drawn_once_whatever_its_parent_is(traces):
    rng = random.Random(1)
    for trace in range(1, 40):
        rows = [span(trace, n, rng.randrange(12), at=rng.randrange(9)) for n in range(1, 10)]
        traces.store.add(rows, ROOMY)
        spans = traces.one(f"{trace:032x}").spans
        assert sorted(each.id for each in spans) == [row.id for row in rows]
        for at, each in enumerate(spans):
            above = [other.id for other in spans[:at] if other.depth == each.depth - 1]
            assert not each.depth or above[-1] == each.parent_id


def test_a_huge_trace_keeps_its_failure_and_says_what_is_left_out(traces):
    rows = [span(1, n, n - 1, at=n, failed=n == 2500) for n in range(1, 2501)]
    traces.store.add(rows, ROOMY)
    trace = traces.one(FIRST)
    assert (trace.failing_span, trace.summary.name) == (rows[-1].id, "span 1")
    assert list(waterfall(trace.to_json()))[-1] == "500 later spans are not shown."


def test_a_spans_text_cannot_control_a_terminal(traces):
    evil = "\x1b]0;title\x07\x1b[2J\r\n\u202e"
    traces.store.add([span(1, 1, name=evil, message=evil, failed=True)], ROOMY)
    trace = traces.one(FIRST).to_json()
    shown = "".join((*cells(trace["summary"]), *waterfall(trace), *failure(trace)))
    assert "title" in shown
    assert not any(each in shown for each in ("\x1b]", "\x1b[2J", "\x07", "\r", "\n", "\u202e"))


def test_the_map_counts_calls_and_names_those_that_send_no_spans(traces):
    for trace in range(1, 5):
        rows = [
            span(trace, 1),
            span(trace, 2, 1, kind=3, attributes={"url.full": "http://localhost:81/"}),
            span(trace, 3, 2, "api", took=trace, failed=trace == 1),
            span(trace, 4, 3, "api", kind=3, attributes={"db.system": "redis"}),
            span(trace, 5, 3, "api", kind=3, attributes={"url.full": "http://localhost:82/"}),
        ]
        traces.store.add(rows, ROOMY)
    edges = traces.service_map({81: "api", 82: "mail"}).edges
    assert [(e.caller, e.callee, e.calls, e.errors, e.median_us) for e in edges] == [
        (None, "web", 4, 0, 10),
        ("api", "mail", 4, 0, 10),
        ("api", "redis", 4, 0, 10),
        ("web", "api", 4, 1, 2),
    ]


async def test_another_agents_spans_get_our_clock_and_our_secrets(data, traces):
    sent, asked = [span(1, 1, at=3_600_000_000, attributes={"a": "local-secret"})], []
    answers = [json.loads(json.dumps({"spans": sent, "cursor": 7}))]

    async def receive():
        if not answers:
            raise Unreachable("It is gone.")
        return answers.pop()

    @asynccontextmanager
    async def call(name, cursor=None, timeout=0):
        if name != "spans":
            await asyncio.Event().wait()
        asked.append(cursor)
        yield SimpleNamespace(receive=receive)

    link = SimpleNamespace(
        call=call, attempted=lambda: asyncio.sleep(0), clock_offset_us=3_600_000_000
    )
    unit = SimpleNamespace(host="far", unit=SimpleNamespace(telemetry=True, shared=False))
    reconciler = SimpleNamespace(
        state=SimpleNamespace(store=StateStore(data), plan=Plan(secrets=("local-secret",))),
        stack_state=SimpleNamespace(units={"web": unit}),
        links={"far": link, "local": link},
        changes=ChangeSignal(),
    )
    collector = SpanCollector(reconciler, print)
    running = asyncio.create_task(collector.run())
    await eventually(lambda: asked[1:])
    running.cancel()
    await asyncio.wait([running])
    (stored,) = traces.one(FIRST).spans
    assert (stored.start_us, stored.attributes) == (START, {"a": "********"})
    assert (asked[:2], collector.problems) == ([0, 7], {"far": "It is gone."})


def test_a_container_refuses_telemetry_and_a_projects_default_passes_it_over(data, traces):
    def load(**fields):
        services = [{"name": "web", "command": "web"}, {"name": "db", "image": "redis", **fields}]
        (data.path / "services.json").write_text(json.dumps(services))
        return [each.telemetry for each in StateStore(data).load().services]

    (data.path / "projects.json").write_text('[{"name": "a", "defaults": {"telemetry": true}}]')
    assert load() == [True, False]
    with pytest.raises(RuneyaError, match="can't reach the receiver"):
        load(telemetry=True)
