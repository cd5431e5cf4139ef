"""The server as its own process, over stdio, against a real stack."""

import asyncio
import json
import subprocess

import psutil
from mcp import Client, StdioServerParameters

from runeya.controller.ai.tools.mcp_launch import mcp_launch
from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.events import read_events
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from support.checkout import RUNEYA
from support.programs import is_alive
from support.sample_services import gated, shell
from support.waiting import until

SECRET = "correct-horse-battery"
GREETING = "echo mark=$MARK; echo done; exec sleep 900"


def calls(checkout):
    events = read_events(checkout.data / "events.jsonl")
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    return [event.payload for event in events if event.type == "mcp_tool_call"]


def workers(checkout, waiting=False):
    found = []
    for process in checkout.processes():
        try:
            if "runeya.cli.mcp.worker" in process.cmdline() and (
                not waiting or process.net_connections()
            ):
                found.append(process)
        except psutil.Error:
            continue
    return found


def waiting_workers(checkout):
    """Those that have reached the controller."""
    return [each.pid for each in workers(checkout, waiting=True)]


async def test_a_model_finds_a_fault_fixes_it_and_verifies(checkout, tmp_path):
    broken = f"test -e fixed || {{ echo bad key {SECRET}; exit 3; }}; echo up; exec sleep 900"
    checkout.services(
        shell("api", GREETING, healthCheck={"pattern": "done"}),
        shell("db", broken, restartStrategy="none", autostart=False, healthCheck={"pattern": "up"}),
        gated("slow", autostart=False),
    )
    data = DataDir(checkout.data)
    set_secret(StateStore(data), "db", "KEY", SECRET)
    checkout.up(env={"MARK": "the-shell"})
    (tmp_path / "click.py").write_text("raise SystemExit('shadowed')")
    launch = mcp_launch(data, read_only=False, conversation_id="talk-1")
    env = launch.env | {"PYTHONPATH": str(tmp_path), "TEST_CHECKOUT": checkout.env["TEST_CHECKOUT"]}
    server = StdioServerParameters(
        command=launch.command, args=list(launch.args), env=env, cwd=tmp_path
    )

    async with Client(server) as client:

        async def ask(tool, fails=False, **arguments):
            result = await client.call_tool(tool, arguments)
            text = result.content[0].text
            assert result.is_error == fails and SECRET not in text and len(text) <= 20_000, text
            return text

        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        changing = {name for name, hints in tools.items() if not hints.read_only_hint}
        assert changing == {"start", "stop", "restart", "remember", "forget"}

        slow = asyncio.create_task(ask("start", services=["slow"], timeout=600))
        (worker,) = await asyncio.to_thread(until, lambda: waiting_workers(checkout))
        failure = await ask("start", fails=True, services=["db"], timeout=600)
        assert "code 3" in failure and "| bad key ********" in failure
        await asyncio.to_thread(checkout.until_row, "slow", status="running")
        assert not slow.done()
        slow.cancel()
        await asyncio.to_thread(until, lambda: len(calls(checkout)) == 2)
        assert not is_alive(worker)

        assert "bad key ********" in await ask("why", service="db")
        (spare,) = workers(checkout)
        assert "api: ready" in await ask("status") and workers(checkout) == [spare]
        spare.kill()
        await asyncio.to_thread(until, lambda: not is_alive(spare.pid))
        (checkout.root / "fixed").touch()
        assert "db: ready" in await ask("restart", services=["db", "api"], timeout=600)
        assert (await ask("logs", regex=f"^mark=|{SECRET}")).count("mark=the-shell") == 2
        assert "slow: stopped" in await ask("stop", services=["slow"])

    recorded = calls(checkout)
    assert [call["outcome"] for call in recorded] == ["error", "cancelled", *["ok"] * 5]
    assert {call["conversationId"] for call in recorded} == {"talk-1"}
    assert SECRET not in json.dumps(recorded)
    told = checkout.run("events").stdout
    assert 'stop(services=["slow"]) in conversation talk-1 → ok' in told


def test_a_read_only_server_offers_no_change_and_leaves_with_its_client(checkout):
    checkout.services(gated("slow"))
    checkout.up("--timeout", "0", code=1)
    (below := checkout.root / "src" / "deep").mkdir(parents=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [RUNEYA, "mcp", "--read-only"], cwd=below, env=checkout.env, **pipes
    ) as server:

        def send(method, number=None, **params):
            message = {"jsonrpc": "2.0", "method": method, "params": params}
            print(json.dumps(message | ({"id": number} if number else {})), file=server.stdin)
            server.stdin.flush()

        about = {"name": "test", "version": "1"}
        send("initialize", 1, protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        assert "read-only" in json.loads(server.stdout.readline())["result"]["instructions"]
        send("notifications/initialized")
        send("tools/list", 2)
        offered = {tool["name"] for tool in json.loads(server.stdout.readline())["result"]["tools"]}
        assert offered == {
            "status",
            "logs",
            "why",
            "traces",
            "events",
            "wait",
            "recall",
            "remember",
        }

        send("tools/call", 3, name="wait", arguments={"timeout": 600})
        (worker,) = until(lambda: waiting_workers(checkout))
        server.stdin.close()
        assert server.wait(120) == 0 and not is_alive(worker)
    assert [(call["tool"], call["outcome"]) for call in calls(checkout)] == [("wait", "cancelled")]


async def test_a_supervised_command_changes_no_committed_file_and_goes_with_the_stack(checkout):
    checkout.services(shell("api", GREETING))
    checkout.up()
    before = (checkout.data / "services.json").read_bytes()
    server = StdioServerParameters(
        command=str(RUNEYA), args=["mcp"], env=checkout.env, cwd=checkout.root
    )
    async with Client(server) as client:
        result = await client.call_tool("supervise", {"name": "tunnel", "command": "sleep 900"})
    assert not result.is_error and "tunnel: ready" in result.content[0].text
    assert is_alive(pid := checkout.row("tunnel")["pid"])
    assert (checkout.data / "services.json").read_bytes() == before
    checkout.run("down")
    assert not is_alive(pid) and "tunnel" not in checkout.run("service", "list").stdout
