import pytest

from support.ai_stand_in import StandIn
from support.scenarios import scenario
from support.terminal import Terminal
from support.waiting import until


@pytest.fixture
def ai(tmp_path, checkout):
    stand_in = StandIn(tmp_path / "ai")
    checkout.env |= stand_in.env
    return stand_in


def test_a_run_waits_through_a_kill_and_is_answered_by_flag_pipe_and_terminal(checkout, ai):
    checkout.services({"name": "web", "command": "sleep 600"})
    design = scenario("a>p", "p>q:Go on", "p>a:Again", "q>r", "r>z", asks="pqr")
    checkout.state("settings.json", {"scenarios": [design]})
    ai.on("Do a.", "Found it.\nPASS")
    left = checkout.run("scenario", "run", "s", code=1)
    assert left.stdout == "Found it.\nPASS\n" and "2. Again" in left.stderr
    assert "runeya scenario answer" in left.stderr and not checkout.processes()

    checkout.up()
    (row,) = checkout.api("GET", "/conversations")
    path = f"/conversations/{row['id']}"
    assert checkout.request("POST", f"{path}/answer", {"choice": 3})[0] == 400
    checkout.api("POST", f"{path}/answer", {"choice": 2})
    until(lambda: checkout.api("GET", path)["conversation"]["status"] == "waiting")
    checkout.api("DELETE", "/scenarios/s")
    assert len(checkout.api("GET", f"{path}/scenario")["nodes"]) == 5
    checkout.kill("controller")

    piped = checkout.json("scenario", "answer", "s", "--choice", "go on", stdin="piped\n", code=1)
    assert (piped["status"], piped["question"]["text"]) == ("waiting", "Do r.")
    assert piped["progress"]["path"] == list("apapqr")
    checkout.api("POST", "/scenarios", scenario("q>y:Left", "q>z:Right", asks="q", name="t"))
    with Terminal(checkout, "scenario", "run", "t") as terminal:
        for expected, typed in (("> ", "7"), ("not one of", "/allow"), ("may make", "2 softly")):
            terminal.expect(expected)
            terminal.type(f"{typed}\n")
        assert terminal.exit_code() == 0
    assert "Right\nsoftly" in ai.calls[-1].stdin and "acceptEdits" in ai.calls[-1].argv

    ai.on("routine check", "web is slow.")
    checkout.run("heartbeat", "on", "*/2 * * * * *")
    checkout.api("GET", "/services")
    until(lambda: (checkout.api("GET", "/ai/schedules")["lastHeartbeat"] or {}).get("outcome"))
    checkout.api("DELETE", "/heartbeat")
    assert "The heartbeat found trouble (web)" in str(checkout.api("GET", "/notifications"))


def test_a_shortcut_leaves_its_controller_to_an_ai_run_that_began_meanwhile(checkout, ai):
    gate, finish = checkout.root / "gate", checkout.root / "finish"
    command = f"sh -c 'echo > began; until [ -e {gate} ]; do sleep 0.1; done'"
    shortcuts = [{"id": "hold", "label": "Hold", "command": command}]
    checkout.services({"name": "web", "command": "sleep 600", "shortcuts": shortcuts})
    ai.on("Think", ("wait_for", finish), "Done.")
    shortcut = checkout.spawn("shortcut", "web", "hold")
    until((checkout.root / "began").exists, what=shortcut.err.read_text)
    started = checkout.api("POST", "/conversations", {"message": {"text": "Think"}})
    path = f"/conversations/{started['conversation']['id']}"
    gate.touch()
    assert shortcut.wait(120) == 0
    finish.touch()
    until(lambda: checkout.api("GET", path)["conversation"]["status"] == "done")
    assert checkout.api("POST", "/lease/end", {})["down"]
