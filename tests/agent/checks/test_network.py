import asyncio
import base64
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from runeya.agent.checks.network import ask_http, ask_tcp
from runeya.agent.logs.probe_lines import ProbeLines
from runeya.core.protocol.spec import Check, CheckType
from support.programs import free_port

OK = b"HTTP/1.1 200 OK\r\n\r\n"


async def no_objection(address, port):
    return None


ANYONE = SimpleNamespace(
    spec=SimpleNamespace(telemetry=False),
    ownership=SimpleNamespace(objection=no_objection),
    log=SimpleNamespace(recorder=SimpleNamespace(probe_lines=ProbeLines())),
)


@asynccontextmanager
async def answering(answer, host="127.0.0.1", hang_up=True):
    """Yields the port, and the requests heard."""
    heard, writers = [], []

    async def serve(reader, writer):
        writers.append(writer)
        heard.append(await reader.read(2**16))
        writer.write(answer)
        if hang_up:
            writer.close()

    async with await asyncio.start_server(serve, host, port := free_port()):
        try:
            yield port, heard
        finally:
            for _ in range(5):  # lets a connection that was just made reach `serve`
                await asyncio.sleep(0)
            for writer in writers:
                writer.close()


def http(port, path="/", **fields):
    return Check(CheckType.HTTP, f"http://localhost:{port}{path}", timeout_ms=60_000, **fields)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
async def test_localhost_means_either_loopback_whatever_proxy_is_set(host, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    async with answering(OK, host) as (port, _):
        assert (await ask_tcp(Check(CheckType.TCP, port=port, timeout_ms=60_000), ANYONE)).passed
        assert await ask_http(http(port), ANYONE) == (True, "GET / answers 200")
    assert await ask_http(http(port), ANYONE) == (False, f"port {port}: connection refused")


@pytest.mark.parametrize(
    ("answer", "expected", "passed"),
    [
        (b"HTTP/1.0 302 Found\r\nLocation: /elsewhere\r\n\r\n", (), True),
        (b"HTTP/1.1 404\r\n\r\n", (), False),
        (b"HTTP/1.1 401 No\r\n\r\n", (204, 401), True),
        (OK, (204,), False),
        (b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + OK, (200,), True),
        (b"-ERR unknown command\r\n", (), False),
        (b"HTTP/1.1 fine\r\n", (), False),
        (b"", (), False),
    ],
)
async def test_the_final_status_alone_decides(answer, expected, passed):
    async with answering(answer) as (port, heard):
        assert (await ask_http(http(port, expected_status=expected), ANYONE)).passed == passed
    assert len(heard) == 1


async def test_an_answer_that_never_ends_still_counts():
    async with answering(OK, hang_up=False) as (port, _):
        assert (await ask_http(http(port), ANYONE)).passed


async def test_the_request_has_the_method_path_and_credentials_and_the_reason_has_no_query():
    async with answering(OK) as (port, heard):
        url = f"http://me:p%40ss@localhost:{port}/a b?key=1"
        check = Check(CheckType.HTTP, url, "POST", timeout_ms=60_000)
        assert await ask_http(check, ANYONE) == (True, "POST /a b answers 200")
    assert heard[0].startswith(f"POST /a%20b?key=1 HTTP/1.1\r\nHost: localhost:{port}".encode())
    assert b"Authorization: Basic " + base64.b64encode(b"me:p@ss") in heard[0]


async def test_a_silent_server_is_named_without_any_secret_of_the_url(rig):
    async with answering(b"", hang_up=False) as (port, _):
        url = f"http://me:unlisted@localhost:{port}/?key=hunter2"
        check = Check(CheckType.HTTP, url, timeout_ms=50)
        rig.start("web", check=check, secrets=("hunter2",))
        status = await rig.until("web", lambda status: "no answer" in status.reason)
        await rig.stop("web")
    assert f"from http://localhost:{port}/?key=******** within 50 ms" in status.reason


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
async def test_a_tls_failure_is_told_and_not_the_other_loopbacks_refusal(host):
    async with answering(OK, host) as (port, _):
        check = Check(CheckType.HTTP, f"https://localhost:{port}/", timeout_ms=60_000)
        passed, words = await ask_http(check, ANYONE)
    assert not passed and "SSL" in words
