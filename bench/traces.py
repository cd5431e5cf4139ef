"""Floods a real agent with spans, and then looks traces up. Run: python -m bench.traces"""

import argparse
import http.client
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

_RUNEYA = str(Path(sys.executable).with_name("runeya"))
_BATCH, _PER_TRACE = 500, 5  # an SDK sends up to 512 at once
_STEPS = 10
_ATTRIBUTES = {
    "http.request.method": "GET",
    "http.route": "/orders/{id}",
    "server.address": "localhost",
    "url.scheme": "http",
    "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64)",
}


def batch(rng: random.Random, number: int) -> tuple[bytes, str]:
    """Build a request, and name one of its traces. One trace in 100 fails."""
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    model = spans.add(name="GET /orders/{id}", kind="SPAN_KIND_SERVER")
    for key, text in _ATTRIBUTES.items():
        model.attributes.add(key=key).value.string_value = text
    model.attributes.add(key="http.response.status_code").value.int_value = 200
    model.attributes.add(key="url.path")
    spans.extend([model] * (_BATCH - 1))
    for at, span in enumerate(spans):
        if at % _PER_TRACE:
            span.trace_id, span.parent_span_id = spans[at - 1].trace_id, spans[at - 1].span_id
        else:
            span.trace_id = rng.randbytes(16)
        span.span_id = rng.randbytes(8)
        span.start_time_unix_nano = 1_790_000_000 * 10**9 + (number * _BATCH + at) * 50_000
        span.end_time_unix_nano = span.start_time_unix_nano + rng.randrange(10**8)
        span.attributes[-1].value.string_value = f"/orders/{rng.randrange(10**6)}"
    spans[0].status.code = 2  # pyright: ignore[reportAttributeAccessIssue]
    return request.SerializeToString(), spans[0].trace_id.hex()


def median_ms(work: Callable[[], object]) -> int:
    times = []
    for _ in range(9):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return round(statistics.median(times) * 1000)


def ask(url: str, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> bytes:
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
        connection.request(method, path, body, headers)
        if (response := connection.getresponse()).status != 200:
            raise RuntimeError(f"{path}: {response.status} {response.read()!r}")
        return response.read()


def measure(run: Callable[..., str], root: Path, spans: int) -> dict[str, Any]:
    info = json.loads(run("info", "--json"))
    given = dict(line.split("=", 1) for line in (root / "variables").read_text().splitlines())
    name, _, token = given["OTEL_EXPORTER_OTLP_HEADERS"].partition("=")
    headers = {name: token, "Content-Type": "application/x-protobuf"}
    agent, rng = psutil.Process(info["pids"]["agent"]), random.Random(1)
    ids, seconds, memory, cpu = list[str](), list[float](), list[int](), sum(agent.cpu_times()[:2])
    for _ in range(_STEPS):
        batches = [batch(rng, len(ids) + each) for each in range(spans // _BATCH // _STEPS)]
        began = time.perf_counter()
        for body, _ in batches:
            ask(given["OTEL_EXPORTER_OTLP_ENDPOINT"], "POST", "/v1/traces", body, headers)
        seconds.append(time.perf_counter() - began)
        memory.append(agent.memory_info().rss // 2**20)
        ids += (trace for _, trace in batches)

    def get(path: str) -> Any:
        bearer = {"Authorization": f"Bearer {info['token']}"}
        return json.loads(ask(info["url"], "GET", f"/api/v1{path}", None, bearer))

    sent, file = len(ids) * _BATCH, root / ".runeya" / "run" / "traces.sqlite"
    result = {
        "spans a second": round(sent / sum(seconds)),
        "in the slowest tenth": round(sent / _STEPS / max(seconds)),
        "agent's CPU for a span, µs": round((sum(agent.cpu_times()[:2]) - cpu) / sent * 1e6, 1),
        "agent's memory after each tenth, MiB": memory,
        "file, MiB": file.stat().st_size // 2**20,
    }
    with closing(sqlite3.connect(file)) as db:
        result["spans kept"] = kept = db.execute("SELECT count(*) FROM spans").fetchone()[0]
    ids = ids[-kept // _BATCH + 1 :]
    if len(get(f"/traces/{ids[0]}")["spans"]) != _PER_TRACE:
        raise RuntimeError("The oldest trace is not whole.")
    return result | {
        "one trace, API, ms": median_ms(lambda: get(f"/traces/{rng.choice(ids)}")),
        "one trace, command, ms": median_ms(lambda: run("traces", rng.choice(ids)[:12])),
        "latest, API, ms": median_ms(lambda: get("/traces")),
        "failed, API, ms": median_ms(lambda: get("/traces?errors=true")),
        "slowest, API, ms": median_ms(lambda: get("/traces?slowest=true")),
        "of a silent service, API, ms": median_ms(lambda: get("/traces?service=silent")),
        "map, API, ms": median_ms(lambda: get("/service-map")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--megabytes", type=int, default=1024, help="the store's size limit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        root = Path(scratch)
        env = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")}
        env |= {"XDG_STATE_HOME": f"{root}/state", "RUNEYA_RUNTIME_DIR": f"{root}/run"}
        env |= {f"SECRET_{each}": os.urandom(16).hex() for each in range(10)}

        def run(*words: str) -> str:
            argv = [_RUNEYA, *words]
            done = subprocess.run(argv, cwd=root, env=env, text=True, capture_output=True)
            if done.returncode:
                raise RuntimeError(done.stderr)
            return done.stdout

        command = "env | grep ^OTEL_ > variables; exec sleep 9000"
        services = [
            {"name": "web", "command": command, "shell": True, "telemetry": True},
            {"name": "silent", "command": "sleep 9000"},
        ]
        settings = {"retention": {"traceMegabytes": options.megabytes}}
        (root / ".runeya").mkdir()
        (root / ".runeya" / "services.json").write_text(json.dumps(services))
        (root / ".runeya" / "settings.json").write_text(json.dumps(settings))
        try:
            run("up", "-d")
            for name, value in measure(run, root, options.spans).items():
                print(f"{name}: {value}")
        finally:
            run("down")


if __name__ == "__main__":
    main()
