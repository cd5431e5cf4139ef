"""Whatever becomes of the controller or the files, the stack stays in reach."""

import json
import os
import shutil
import signal

import pytest

from support.programs import is_alive
from support.sample_services import gated, idle, lingering, order_of, pids, shell
from support.waiting import until


def test_a_killed_controller_loses_no_service_and_no_event(checkout):
    checkout.services(idle("kept"), idle("victim", restartStrategy="none"))
    checkout.up()
    before, info = pids(checkout), checkout.json("info")
    following = checkout.spawn("events", "-f", "-n", "all", "--json")
    until(following.out.read_text)
    following.send_signal(signal.SIGSTOP)  # or it would revive the controller at once
    checkout.kill("controller")
    os.kill(before["victim"], signal.SIGKILL)
    until(lambda: "SIGKILL" in "".join(p.read_text() for p in checkout.data.glob("logs/*/*.log")))
    following.send_signal(signal.SIGCONT)

    until(lambda: '"exitCode": 137' in following.out.read_text())
    rows, events = checkout.status(), checkout.events()
    assert (rows["kept"]["pid"], rows["victim"]["status"]) == (before["kept"], "failed")
    assert checkout.json("info")["token"] == info["token"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert order_of(checkout, "failed") == ["victim"]
    assert sorted(order_of(checkout, "running")) == ["kept", "victim"]
    until(lambda: list(map(json.loads, following.out.read_text().splitlines())) == events)
    assert "victim failed" in checkout.run("events", "-n", "20").stdout


def test_up_and_down_outlast_a_controller_that_is_killed_in_their_middle(checkout):
    checkout.services(gated("db"), lingering("api", "db"))
    up = checkout.spawn("up", "-d")
    until(lambda: "waiting for db" in up.err.read_text())
    checkout.until_row("db", status="running")
    checkout.kill("controller")
    (checkout.root / "open").touch()
    assert up.wait(90) == 0

    db = pids(checkout)["db"]
    down = checkout.spawn("down")
    checkout.until_row("api", status="stopping")
    checkout.kill("controller")
    assert checkout.status()["db"]["reason"] == "stopping once api has stopped"
    assert is_alive(db)
    (checkout.root / "leave").touch()
    assert down.wait(90) == 0
    assert checkout.processes() == []
    assert order_of(checkout, "running") == ["db", "api"]


def test_first_orders_that_died_with_both_daemons_are_given_again(checkout):
    checkout.services(idle("api", autostart=False))
    assert "No service starts by itself" in checkout.up().stderr
    os.kill(checkout.runtime.agent.holder().pid, signal.SIGSTOP)
    checkout.api("POST", "/start", {"names": ["api"], "wait": False})
    checkout.kill("controller", "agent")
    checkout.run("wait", "api")


def test_an_invalid_edit_is_reported_and_blocks_only_starts(checkout):
    checkout.services(shell("db", "echo hello; exec sleep 900"), idle("api", "db"))
    checkout.up()
    before = pids(checkout)
    checkout.state("services.json", '[{"name": "db",')
    until(lambda: "state_invalid" in (checkout.data / "events.jsonl").read_text())
    assert "services.json" in checkout.run("restart", "api", code=2).stderr

    checkout.kill("controller")
    done = checkout.run("status", "--json")
    assert {row["name"]: row["pid"] for row in json.loads(done.stdout)} == before
    assert "services.json" in done.stderr
    until(lambda: checkout.output("db") == "hello\n")
    checkout.run("stop", "api")
    assert (is_alive(before["db"]), is_alive(before["api"])) == (True, False)
    checkout.run("down")
    assert checkout.processes() == []
    assert list(checkout.status()) == ["db", "api"]


@pytest.mark.parametrize("lost", ["what git ignores", "the whole folder"])
def test_a_stack_whose_files_were_deleted_is_still_seen_and_taken_down(checkout, lost):
    checkout.services(idle("db"), idle("api", "db"))
    checkout.up()
    before, described = pids(checkout), (checkout.data / "services.json").read_text()
    checkout.kill("controller")
    shutil.rmtree(checkout.data)
    if lost == "what git ignores":
        checkout.state("services.json", described)
    assert {name: row["pid"] for name, row in checkout.status().items()} == before
    checkout.run("down")
    assert checkout.processes() == []


def test_with_every_daemon_killed_up_starts_afresh_and_doubles_nothing(checkout):
    checkout.services(idle("api"))
    checkout.up()
    old = pids(checkout)["api"]
    checkout.kill("controller", "agent", "keeper")
    checkout.up()
    sleepers = [each.pid for each in checkout.processes() if each.name() == "sleep"]
    assert sleepers == [pids(checkout)["api"]] != [old]
