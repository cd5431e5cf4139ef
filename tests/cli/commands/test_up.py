import os
import signal
import socket

import psutil

from support.programs import is_alive
from support.sample_services import gated, idle, order_of, pids, shell
from support.waiting import until


def test_up_returns_when_all_is_ready_and_down_leaves_nothing(new_checkout):
    checkout = new_checkout("a folder with spaces/" + "and a long name " * 8 + "/é")
    checkout.services(
        idle("db"),
        shell("migrate", "echo ran >> migrations", "db", kind="task"),
        shell("seed", "echo ran >> seeds", "db", kind="task", once=True),
        idle("web", "migrate", "seed", replicas=2),
    )
    (below := checkout.root / "src").mkdir()
    done = checkout.up(cwd=below)
    info = checkout.json("info")
    assert done.stdout == ""
    assert "\x1b" not in done.stderr
    assert f"{info['url']}/#token={info['token']}" in done.stderr
    assert [name for name, row in checkout.status().items() if row["ready"]] == [
        *("db", "migrate", "seed", "web.1", "web.2")
    ]
    assert all(map(is_alive, info["pids"].values()))

    before = pids(checkout)
    checkout.up()
    assert pids(checkout) == before
    checkout.run("down")
    assert checkout.processes() == []
    assert not checkout.runtime.path.exists()
    assert order_of(checkout, "stopped")[-1] == "db"
    assert checkout.status()["db"]["reason"] == "the stack is down"

    checkout.up()
    assert (checkout.root / "migrations").read_text().count("ran") == 3
    assert (checkout.root / "seeds").read_text().count("ran") == 1


def test_a_failed_up_names_the_culprit_and_its_last_lines_while_the_stack_carries_on(checkout):
    slow = {"readyAfterMs": 600_000}
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        checkout.services(
            idle("fine"),
            shell("migrate", "echo no such table; exit 3", kind="task"),
            idle("api", "migrate", "fine"),
            shell("crasher", "test -e fixed && exec sleep 900; echo boom; exit 1", **slow),
            gated("slow"),
            idle("missing", command="no-such-program"),
            shell("script", "true", **slow),
            idle("squatted", ports=[stranger.getsockname()[1]]),
        )
        checkout.up("fine")
        for arguments, *expected in [
            (["api"], "error: migrate failed", "code 3", "│ no such table"),
            (["crasher"], "error: crasher ended", "times in a row", "│ boom"),
            (["slow", "--timeout", "0.3"], "error: slow was not ready after"),
            (["missing"], "error: missing can't start", "no-such-program"),
            (["squatted"], "error: squatted can't start", str(os.getpid())),
        ]:
            done = checkout.up(*arguments, code=1)
            assert all(words in done.stderr for words in expected), done.stderr
            assert done.stdout == ""
    assert "warning: script exited with code 0" in checkout.up("script").stderr
    assert checkout.row("fine")["ready"]
    assert checkout.row("api")["reason"] == "waiting for migrate (which has failed)"
    (checkout.root / "open").touch()
    checkout.run("wait", "slow")


def test_a_mistyped_name_or_environment_leaves_nothing_running(checkout):
    checkout.services(idle("api"))
    checkout.state("environments.json", [{"name": "dev"}, {"name": "staging"}])
    assert "Did you mean 'api'?" in checkout.up("apu", "--env", "staging", code=2).stderr
    assert "Did you mean 'staging'?" in checkout.up("--env", "stagin", code=2).stderr
    assert checkout.processes() == []
    assert [e["name"] for e in checkout.json("env", "list") if e["active"]] == ["dev"]


def test_files_that_are_refused_are_not_touched_and_nothing_is_left(checkout):
    def refusal():
        before = {path: path.read_bytes() for path in checkout.data.iterdir()}
        said = checkout.up(code=2).stderr
        assert {path: path.read_bytes() for path in checkout.data.iterdir()} == before
        until(lambda: not checkout.processes())
        return said

    checkout.services(idle("a", "b"), idle("b", "a"))
    assert "cycle" in refusal()
    checkout.services(idle("a"))
    checkout.state("schema-version.json", {"version": 4})
    assert "version 4" in refusal()


def test_concurrent_ups_share_one_stack_and_an_interrupted_one_leaves_it_starting(checkout):
    checkout.services(gated("db"), shell("api", "echo $$ >> starts; exec sleep 900", "db"))
    hasty, *patient = (checkout.spawn("up", "-d") for _ in range(3))
    until(lambda: "waiting for db to be ready" in hasty.err.read_text())
    hasty.send_signal(signal.SIGINT)
    assert hasty.wait(60) == 130
    assert "carries on" in hasty.err.read_text()
    (checkout.root / "open").touch()
    assert [each.wait(60) for each in patient] == [0, 0]
    starts = checkout.root / "starts"
    assert until(lambda: starts.exists() and starts.read_text()) == f"{pids(checkout)['api']}\n"
    assert [e["type"] for e in checkout.events()].count("controller_started") == 1


def test_two_checkouts_run_side_by_side(new_checkout):
    one, other = new_checkout("one"), new_checkout("other")
    for each in (one, other):
        each.services(idle("web", ports=["auto"], healthCheck={"type": "none"}))
        each.up()
    kept = other.row("web")
    assert one.row("web")["ports"] != kept["ports"]
    one.run("down")
    assert other.row("web")["pid"] == kept["pid"]
    assert is_alive(kept["pid"])


def test_edits_are_noticed_at_once_and_applied_by_up(checkout):
    checkout.services(idle("same"), idle("edited"), idle("removed"), idle("old", autostrat=False))
    assert "autostart" in checkout.up().stderr
    before = pids(checkout)
    checkout.services(idle("same"), idle("edited", command="sleep 901"), idle("new"))
    events = checkout.data / "events.jsonl"
    until(lambda: "state_changed" in events.read_text())  # with no command to prompt it
    outdated = [name for name, row in checkout.status().items() if row["outdated"]]
    assert outdated == ["edited", "removed", "old"]
    assert pids(checkout) == before | {"new": None}
    table = checkout.run("status")
    assert "outdated" in table.stdout
    assert "runeya up -d" in table.stderr

    checkout.up()
    after = pids(checkout)
    assert list(after) == ["same", "edited", "new"]
    assert [name for name, pid in before.items() if is_alive(pid)] == ["same"]
    assert psutil.Process(after["edited"]).cmdline() == ["sleep", "901"]
