import pytest

from runeya.agent.logs import probe_lines
from runeya.agent.logs.writer import Chunk
from runeya.core.logs.chunk import Stream

UVICORN = 'INFO:     127.0.0.1:50200 - "GET /health HTTP/1.1" 200 OK'


def marks(monkeypatch, *lines, at=1_000_000):
    monkeypatch.setattr(probe_lines, "epoch_us", lambda: 1_000_000)
    probes = probe_lines.ProbeLines()
    probes.learn("GET", "/health", 200)
    with probes.probing():
        text = "".join(f"{line}\n" for line in lines).encode()
    return probes.mark(Chunk(at, Stream.STDOUT, text, len(lines)), []).marks


@pytest.mark.parametrize(
    "line",
    [
        UVICORN,
        '127.0.0.1 - - [30/Dec/2026 09:00:00] "GET /health HTTP/1.1" 200 -',
        "\x1b[0mGET /health \x1b[32m200\x1b[0m 1.2 ms - 2",
        '{"method":"GET","url":"/health","statusCode":200}',
        "method=GET path=/health status=200",
    ],
)
def test_a_probe_folds_one_access_line(monkeypatch, line):
    assert marks(monkeypatch, "working", line, line) == b"-~-"


@pytest.mark.parametrize(
    "line",
    [
        '"GET /health HTTP/1.1" 500 200',
        '"POST /health HTTP/1.1" 200',
        '"GET /health/db HTTP/1.1" 200',
        '"GET /api/health HTTP/1.1" 200',
        '"GET /health?full=1 HTTP/1.1" 200',
        "09:00:00.200 GET /health 503",
    ],
)
def test_other_requests_and_failures_are_not_folded(monkeypatch, line):
    assert marks(monkeypatch, line) == b""


@pytest.mark.parametrize("at", [999_999, 2_000_000])
def test_a_request_outside_a_probe_is_not_folded(monkeypatch, at):
    assert marks(monkeypatch, UVICORN, at=at) == b""
