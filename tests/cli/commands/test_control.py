import signal

import psutil

from support.programs import is_alive
from support.sample_services import gated, idle, lingering, pids
from support.waiting import until


def test_start_stop_restart_and_wait_are_true_when_they_return(checkout):
    like_an_id = "a-name-with-four-dashes_and_as_long_as_an_id"
    checkout.services(
        idle("db"), idle("api", "db", groups=["app"]), gated("slow"), idle(like_an_id)
    )
    checkout.run("start", "app")
    first = pids(checkout)
    assert [name for name, pid in first.items() if pid] == ["db", "api"]
    checkout.run("restart", "api")
    second = pids(checkout)
    assert (second["db"], is_alive(first["api"]), is_alive(second["api"])) == (
        *(first["db"], False, True),
    )
    checkout.run("stop", "api")
    assert (is_alive(second["api"]), is_alive(second["db"])) == (False, True)
    assert "Not running: api" in checkout.run("stop", "api").stderr
    assert "is not running" in checkout.run("wait", like_an_id, "--timeout", 0, code=1).stderr
    assert "Did you mean 'api'?" in checkout.run("stop", "apii", code=2).stderr

    checkout.run("start", "slow", "--timeout", 0, code=1)
    waiting = checkout.spawn("wait")
    until(lambda: "slow" in waiting.err.read_text())
    assert waiting.poll() is None
    (checkout.root / "open").touch()
    assert waiting.wait(60) == 0


def test_ctrl_c_kills_what_is_slow_to_stop(checkout):
    checkout.services(lingering("stuck"))
    checkout.up()
    down = checkout.spawn("down")
    checkout.until_row("stuck", status="stopping")
    down.send_signal(signal.SIGINT)
    assert down.wait(60) == 0
    assert checkout.processes() == []


def test_with_nothing_running_no_command_starts_a_daemon(checkout):
    checkout.services(idle("api"))
    assert "Nothing is running" in checkout.run("down").stderr
    assert "Not running: api" in checkout.run("stop", "api").stderr
    assert "runeya up -d" in checkout.run("info", code=1).stderr
    assert "runeya up -d" in checkout.run("wait", "api", "--timeout", 0, code=1).stderr
    assert checkout.status()["api"]["status"] == "stopped"
    assert checkout.events() == []
    assert checkout.processes() == []
    assert [path.name for path in checkout.data.iterdir()] == ["services.json"]


def test_a_stop_that_a_start_overtakes_does_not_claim_success(checkout):
    checkout.services(lingering("slow"))
    checkout.up()
    stop = checkout.spawn("stop", "slow")
    checkout.until_row("slow", status="stopping")
    checkout.api("POST", "/start", {"names": ["slow"], "wait": False})
    assert stop.wait(60) == 1
    assert "started again" in stop.err.read_text()


def test_down_leaves_nothing_even_if_no_controller_can_start(checkout):
    checkout.services(idle("web"))
    checkout.up()
    checkout.kill("controller")
    (broken := checkout.root / "broken").mkdir()
    (broken / "pydantic.py").write_text("raise SystemExit(1)")
    done = checkout.run("down", env={"PYTHONPATH": str(broken)})
    assert "died while starting" in done.stderr
    assert (checkout.processes(), checkout.runtime.is_live()) == ([], False)


def test_commands_tell_the_truth_about_a_stack_in_trouble(checkout):
    script = "trap '' TERM; sleep 600 & echo $! > child; wait"
    checkout.services(
        {"name": "app", "command": script, "shell": True, "stopTimeoutMs": 50, "readyAfterMs": 0},
        {"name": "job", "command": "false", "kind": "task", "autostart": False},
    )
    checkout.up()
    noted = checkout.root / "child"
    child = psutil.Process(int(until(lambda: noted.exists() and noted.read_text().strip())))
    child.suspend()
    until(lambda: child.status() == psutil.STATUS_STOPPED)
    row = checkout.row("app")
    assert not row["ready"] and row["reason"].startswith("suspended")
    child.resume()
    checkout.until_row("app", ready=True)
    child.suspend()
    until(lambda: child.status() == psutil.STATUS_STOPPED)
    assert "suspended" in checkout.run("wait", "--timeout", "0", code=1).stderr
    child.resume()

    assert "app was killed, since it had not stopped" in checkout.run("restart", "app").stderr
    checkout.run("start", "job", code=1)
    assert "killed" not in checkout.run("wait").stderr
    checkout.run("wait", "job", code=1)

    pid = checkout.row("app")["pid"]
    (checkout.data / "services.json").unlink()
    assert "There is no stack here" in checkout.up(code=2).stderr
    assert checkout.row("app")["pid"] == pid and not checkout.row("app")["outdated"]
    checkout.services()
    assert "The stack is up" not in checkout.up().stderr
