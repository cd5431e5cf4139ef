import json
import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from runeya.cli.mcp.answers import Setting
from runeya.cli.mcp.arguments import TraceArguments
from runeya.cli.mcp.tools import find_tool
from support.ai_stand_in import StandIn
from support.browser import Dashboard, chromium
from support.git import git
from support.hosts import new_agent, remote_agent  # noqa: F401
from support.programs import PYTHON, TOOLS, require
from support.proxy import fetch
from support.sample_services import pids
from support.waiting import until

SHOP = Path(__file__).parents[1] / "fixtures" / "traced_shop"
KEY = "sk-live-4471-hush"
CALLER = "4bf92f3577b34da6a3ce929d0e0e4736"
ECHO = """
    import os
    from http.server import BaseHTTPRequestHandler, HTTPServer
    class Echo(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(",".join(self.headers.get_all("traceparent", [])).encode())
    print(os.environ.get("OTEL_EXPORTER_OTLP_HEADERS"))
    HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Echo).serve_forever()
"""


def whole_failures(checkout, count):
    def listed():
        traces = checkout.api("GET", "/traces?errors=true")["traces"]
        return [each["spanCount"] for each in traces] == [7] * count and traces

    return until(listed, what=lambda: checkout.api("GET", "/traces"))


def test_a_500_is_traced_from_the_browser_to_its_line_in_three_clicks(checkout, remote_agent):  # noqa: F811
    if not (modules := TOOLS / "otel" / "node_modules").exists():
        pytest.skip("needs Node's OpenTelemetry SDK: run .ci/tools")
    backend = {"command": f"{PYTHON} {SHOP}/backend.py", "ports": ["auto"]}
    backend["healthCheck"] = {"type": "http", "path": "/health"}
    front = {"name": "front", "command": [require("node"), f"{SHOP}/front.cjs"], "ports": ["auto"]}
    gzipped = {"OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}
    checkout.state("projects.json", [{"name": "shop", "defaults": {"telemetry": True}}])
    checkout.services(
        front | {"env": {"NEXT_URL": "{{services.api.url}}", "NODE_PATH": str(modules)}},
        backend | {"name": "api", "env": {"NEXT_URL": "{{services.worker.url}}"}},
        backend | {"name": "worker", "agentId": "far", "env": gzipped},
    )
    checkout.env |= StandIn(checkout.root.parent / "ai").env
    checkout.run("secret", "set", "worker", "KEY", stdin=KEY)
    checkout.up()
    url = checkout.row("front")["namedUrl"]

    with chromium(os.environ["RUNEYA_PROXY_ADDRESS"]) as browser:
        dashboard = Dashboard(browser, checkout)
        shop = dashboard.context.new_page()
        shop.goto(url)
        shop.get_by_role("button", name="Buy").click()
        expect(shop.locator("body")).to_have_text("Status 500")
        shop.close()
        (trace,) = whole_failures(checkout, 1)
        page = dashboard.open()

        page.get_by_role("link", name="Traces").click()
        expect(page.get_by_role("table", name="Traces")).to_contain_text("worker: ValueError")
        page.get_by_role("link", name="POST /checkout/{id}").click()
        details = page.locator(".span-details")
        expect(details.locator("pre")).to_contain_text(
            re.compile(r'backend.py", line \d+, in charge')
        )
        expect(details).to_contain_text("<img src=x onerror=alert(1)>")
        expect(page.locator(".trace-line")).to_have_count(3)
        assert dashboard.serious_findings() == []
        page.locator(".trace-line").filter(has_text="card declined").click()
        expect(page.locator(".log-line.chosen")).to_contain_text("card declined for ********")

        page.locator(".log-line.chosen").get_by_role("link", name="trace").click()
        expect(page.locator(".trace-line")).to_have_count(3)
        dashboard.button("Ask about this").click()
        expect(page.get_by_text(f"trace-{trace['id'][:12]}.txt")).to_be_visible()
        page.go_back()
        page.get_by_role("link", name="Open in Logs").click()
        expect(page.locator(".log-line")).to_have_count(3)
        dashboard.open("traces?view=map")
        calls = page.get_by_role("table", name="Calls").locator("tbody tr")
        expect(calls).to_have_text(
            [
                re.compile(each)
                for each in ("stack → front2150%", "api → worker11100%", "front → api11100%")
            ]
        )
        expect(page.locator("a.node-bad")).to_have_count(3)
        assert dashboard.faults == []

    short = trace["id"][:12]
    spans = checkout.api("GET", f"/traces/{short}")["spans"]
    assert [(each["service"], each["depth"]) for each in spans] == list(
        zip(["front"] * 3 + ["api"] * 2 + ["worker"] * 2, range(7), strict=True)
    )
    assert "TENOFF" not in json.dumps(spans[0])
    assert "/health" not in json.dumps(checkout.api("GET", "/traces"))
    why = checkout.run("why", "api").stdout
    assert "It failed in worker, at charge card: ValueError: card declined for ********" in why
    assert "the worker said 500" in why
    answer = find_tool("traces", read_only=True).answer(
        Setting(str(checkout.data)), TraceArguments(errors=True)
    )
    assert all(each in answer.text for each in ("in charge", "checking out", "note=<img"))

    # The services keep their variables, so each new agent has to listen where the last did.
    before = pids(checkout)
    checkout.kill("controller", "agent")
    remote_agent.crash()
    checkout.run("wait")
    until(lambda: checkout.api("GET", "/traces")["unreachable"] == {})
    assert fetch(f"{url}/checkout/7", "POST")[0] == 500
    whole_failures(checkout, 2)
    assert pids(checkout) == before
    lines = checkout.json_lines("logs", "--trace", short)
    assert sorted(line["service"] for line in lines) == ["api", "front", "worker"]

    checkout.run("down")
    drawn = checkout.run("traces", short).stdout
    assert re.search(r"^worker +charge card .*█.* ✗ ValueError", drawn, re.MULTILINE)
    files = [*checkout.data.rglob("traces.sqlite"), *remote_agent.state_dir.rglob("traces.sqlite")]
    assert [KEY.encode() in each.read_bytes() for each in files] == [False, False]


def test_a_stack_with_no_sdk_lists_its_requests_and_loads_nothing_until_asked(checkout):
    web = {"name": "web", "command": checkout.script("echo.py", ECHO), "ports": ["auto"]}
    checkout.services(web)
    checkout.up()
    url = checkout.row("web")["namedUrl"]
    assert fetch(url, "POST", "") == (200, "")
    checkout.api("GET", "/services/web/why")
    for daemon in checkout.processes():
        loaded = " ".join(each.path for each in daemon.memory_maps())
        assert not re.search("_sqlite3|_upb", loaded), daemon.cmdline()

    checkout.services(web | {"telemetry": True})
    checkout.up()
    headers = {"traceparent": f"00-{CALLER}-00f067aa0ba902b7-01", "Cookie": "session=crumb"}
    passed_on = fetch(url, "POST", "morsel", headers)[1]
    until(lambda: checkout.api("GET", "/traces")["traces"])
    (span,) = checkout.api("GET", f"/traces/{CALLER}")["spans"]
    assert passed_on == f"00-{CALLER}-{span['id']}-01"
    assert (span["parentId"], span["name"]) == ("00f067aa0ba902b7", "POST /")
    assert "x-runeya-token=********." in checkout.output("web")

    # With both daemons dead, the proxy holds a span until the next agent takes it.
    checkout.kill("controller", "agent")
    fresh = fetch(url, "POST", "", {"traceparent": f"00-{'0' * 32}-00f067aa0ba902b7-01"})[1]
    assert re.fullmatch("00-(?!0{32})[0-9a-f]{32}-[0-9a-f]{16}-01", fresh)
    checkout.run("stop", "web")
    until(lambda: checkout.request("GET", f"/traces/{fresh[3:35]}")[0] == 200)
    assert fetch(url)[0] == 503
    until(lambda: checkout.api("GET", "/traces?errors=true")["traces"])
    assert re.search(r"web +GET / +503 .* web: web: stopped", checkout.run("traces").stdout)
    assert not re.search(b"crumb|morsel", (checkout.data / "run" / "traces.sqlite").read_bytes())


def test_a_shared_services_spans_reach_the_checkout(checkout):
    git(checkout.root, "init")
    example = Path(__file__).parents[2] / ".runeya.example" / "example"
    source = f"""
        import sys, time
        sys.path.append({str(example)!r})
        import tracing
        with tracing.span("warm up"):
            pass
        time.sleep(900)
    """
    cache = {"name": "cache", "command": checkout.script("cache.py", source), "readyAfterMs": 0}
    checkout.services(cache | {"shared": True, "telemetry": True})
    checkout.up()
    (trace,) = until(lambda: checkout.api("GET", "/traces?service=cache")["traces"])
    assert trace["name"] == "warm up"
