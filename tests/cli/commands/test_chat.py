import asyncio
import json

import aiohttp
import pytest

from support.ai_stand_in import StandIn
from support.programs import is_alive
from support.terminal import Terminal
from support.waiting import until


@pytest.fixture
def ai(tmp_path, checkout):
    stand_in = StandIn(tmp_path / "ai")
    checkout.env |= stand_in.env
    return stand_in


def test_with_the_stack_down_a_chat_starts_no_service_and_leaves_no_daemon(checkout, ai):
    checkout.services({"name": "web", "command": "sh -c 'echo > started'"})
    refused = checkout.run("chat", "Hi", env={"PATH": "/nowhere"}, code=1)
    assert "npm install -g @openai/codex" in refused.stderr
    ai.on("Is it up?", ("use", "status", {}, "stopped"), ("piece", "No\x1b[2J"), ", it is not.")
    done = checkout.run("chat", stdin="Is it up?\n")
    assert done.stdout == "No[2J, it is not.\n"
    assert "runeya.status" in done.stderr and "1,200 of 200,000" in done.stderr
    assert not checkout.processes() and not (checkout.root / "started").exists()

    (row,) = checkout.json("conversation", "search", "IT IS NOT")
    assert (row["title"], row["isCli"], row["status"]) == ("Is it up?", True, "done")
    exported = checkout.run("conversation", "export", row["id"][:6]).stdout.splitlines()
    assert [json.loads(line)["type"] for line in exported] == ["user", "tool", "assistant"]
    checkout.run("conversation", "rm", "Is it up?")
    assert json.loads((checkout.data / "conversations.private.json").read_text()) == []


async def first_update(checkout, key, after):
    address = checkout.runtime.controller.holder()
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {address.token}"}) as session,
        session.ws_connect(f"{address.url}/api/v1/conversations/{key}/live") as socket,
    ):
        await socket.send_json({"after": after})
        return await socket.receive_json()


def test_asking_about_a_failure_and_every_way_that_a_turn_is_cut_off(checkout, ai):
    checkout.services(
        {"name": "web", "command": "sh -c 'echo no database; exit 3'", "maxRestarts": 0}
    )
    checkout.up(code=1)
    assert "runeya chat --about web" in checkout.run("why", "web").stderr
    ai.on("dawdle", ("spawn",), ("piece", "Thinking"), ("hang",))

    answer = checkout.json("chat", "--about", "web")
    key, prompt = answer["id"], ai.calls[0].stdin
    assert (answer["answer"], answer["title"]) == ("Hello.", "About web")
    assert prompt.index("<untrusted-") < prompt.index("no database") < prompt.index("</untrusted-")
    about = {"about": {"service": "web", "seq": 2}}
    line = checkout.api("POST", "/conversations", about)["conversation"]["id"]
    context = checkout.api("GET", f"/conversations/{line}")["messages"][0]["text"]
    assert "\n> 2 " in context and "no database" in context
    for body, status in [({"about": {"service": "web", "seq": 9999}}, 404), ({"message": {}}, 400)]:
        assert checkout.request("POST", "/conversations", body)[0] == status
    checkout.api("PATCH", f"/conversations/{line}", {"archived": True})
    assert [row["id"] for row in checkout.api("GET", "/conversations?archived=false")] == [key]

    with Terminal(checkout, "chat", "--continue") as terminal:
        terminal.expect("> ")
        terminal.type("dawdle\n")
        terminal.expect("Thinking")
        update = asyncio.run(first_update(checkout, key, answer["messages"][-1]["uuid"]))
        assert update["keep"] == 3 and [m["text"] for m in update["messages"]] == [
            "dawdle",
            "Thinking",
        ]
        terminal.type("\x03")
        terminal.expect("It was cancelled.")
        assert not any(map(is_alive, [ai.calls[1].pid, *ai.children]))
        terminal.expect("> ")
        terminal.type("exit\n")
        assert terminal.exit_code() == 0

    def hang(number):
        checkout.api("POST", f"/conversations/{key}/messages", {"text": f"dawdle {number}"})
        until(lambda: len(ai.children) == number)
        return [ai.calls[-1].pid, ai.children[-1]]

    pids = hang(2)
    checkout.kill("controller")
    until(lambda: not any(map(is_alive, pids)))
    found = checkout.json("conversation", "show", key)
    assert found["conversation"]["status"] == "interrupted"
    assert "dawdle 2" in [message["text"] for message in found["messages"]]

    checkout.run("status")
    chatting = checkout.spawn("chat", "--resume", key, "dawdle 3")
    until(lambda: "Thinking" in chatting.out.read_text())
    checkout.run("down")
    assert not any(map(is_alive, [ai.calls[-1].pid, *ai.children]))
    assert chatting.wait(60) == 1 and "interrupted" in chatting.err.read_text()
