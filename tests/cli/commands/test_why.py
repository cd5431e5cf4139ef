import json
import os
import socket

from support.git import git
from support.hosts import new_agent, remote_agent  # noqa: F401
from support.programs import PYTHON, free_port
from support.sample_services import idle, shell
from support.waiting import until


def why(checkout, name):
    return checkout.api("GET", f"/services/{name}/why")


def commit(checkout):
    git(checkout.root, "add", "db.py")
    git(checkout.root, "commit", "-m", "Change the database")
    return git(checkout.root, "rev-parse", "HEAD")


def test_a_wait_is_traced_to_its_root_with_what_changed_also_once_the_stack_is_down(checkout):
    def describe(command, **env):
        db = idle(
            "db", command=command, env=env, healthCheck={"pattern": "doors open"}, maxRestarts=1
        )
        checkout.services(db, idle("api", "db"), idle("web", "api"))

    command = checkout.script("db.py", "import time; print('doors open'); time.sleep(900)")
    describe(command, KEPT="same", GONE="old-value", PIN="pin-4711")
    git(checkout.root, "init")
    good = commit(checkout)
    git(checkout.root, "pack-refs", "--all")
    checkout.up()
    assert checkout.run("why", "db").stdout == "db is healthy: a line matched 'doors open'.\n"

    checkout.run("stop")
    checkout.script("db.py", "import os; print('pin', os.environ['TOKEN']); import psycopg_x")
    describe(f"{command} --fast", KEPT="same", PIN="pin-4712")
    checkout.run("secret", "set", "db", "TOKEN", stdin="hunter2-hunter2")
    bad = commit(checkout)
    assert checkout.spawn("up", "-d").wait() == 1
    checkout.until_row("db", status="failed")
    live = why(checkout, "web")
    assert live["summary"] == "web is waiting because db has failed."
    assert [step["service"] for step in live["chain"]] == ["web", "api", "db"]
    assert (live["ok"], live["exitCode"], live["cause"]) == (False, 1, "missing_module")
    assert [each["text"] for each in live["lines"] if each["telling"]] == [
        "ModuleNotFoundError: No module named 'psycopg_x'"
    ]
    assert [each["text"] for each in live["lines"]].count("pin ********") == 1  # of one run
    assert [each["text"] for each in live["changes"]] == [
        f"command: {command} → {command} --fast",
        "variable GONE was removed",
        "variable PIN was changed",
        "variable TOKEN was added",
        f"commit: {good[:7]} → {bad[:7]}, which differ in db.py",
    ]
    assert checkout.request("GET", "/services/wbe/why")[0] == 404

    checkout.run("down")
    down = checkout.json("why", "web")
    assert not checkout.runtime.is_live()
    for part in ("root", "exitCode", "cause", "lines", "changes", "fix"):
        assert down[part] == live[part]
    text = checkout.run("why", "web").stdout
    assert "> ModuleNotFoundError" in text and "variable PIN was changed" in text
    kept = text + json.dumps(live) + (checkout.data / "run" / "runs.json").read_text()
    assert not [value for value in ("pin-471", "old-value", "hunter2") if value in kept]


def test_each_common_failure_of_one_stack_gets_its_own_cause(checkout):
    elsewhere, once = free_port(), {"restartStrategy": "none"}
    client = checkout.script(
        "client.py",
        "import os, socket; socket.create_connection(('127.0.0.1', int(os.environ['DB'])))",
    )
    server = f"{PYTHON} -S -m http.server {elsewhere} --bind 127.0.0.1"
    third_time = "echo >>tries; test $(wc -l <tries) -gt 3 || exit 9; echo open; exec sleep 900"
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        checkout.services(
            idle("typo", command="no-such-tool", ports=["auto"]),
            idle("busy", ports=[stranger.getsockname()[1]]),
            idle("client", command=client, env={"DB": "{{services.typo.port}}"}, **once),
            idle("astray", command=server, ports=["auto"]),
            idle("sick", healthCheck={"command": "echo no quorum; exit 3"}),
            shell("shot", "kill -9 $$", **once),
            idle("unset", env={"A": "{{NOWHERE}}"}),
            idle("manual", autostart=False),
            shell("late", third_time, healthCheck={"pattern": "open"}, restartBackoffMs=1),
        )
        checkout.spawn("up", "-d").wait()
        for name in ("typo", "busy", "client", "shot"):
            checkout.until_row(name, status="failed")
        busy = why(checkout, "busy")
    assert busy["cause"] == "busy_port" and f"(pid {os.getpid()})" in busy["explanation"]
    assert "nothing listens there now" in why(checkout, "busy")["explanation"]

    refused = why(checkout, "client")
    assert (refused["root"], refused["cause"]) == ("typo", "command_not_found")
    assert 'Add "typo" to the "dependsOn" of client' in refused["notes"][0]
    assert why(checkout, "shot")["signal"] == "SIGKILL"
    assert "NOWHERE" in why(checkout, "unset")["explanation"]
    checkout.until_row("late", ready=True, restarts=3)
    assert why(checkout, "late")["ok"]  # its crashes are behind it
    assert why(checkout, "manual")["fix"] == "Run: runeya start manual"
    until(
        lambda: why(checkout, "sick")["check"] == "the check command exited with code 3: no quorum"
    )
    until(lambda: f"listens on port {elsewhere}" in (why(checkout, "astray")["explanation"] or ""))


def test_a_remote_failure_is_explained_from_its_agents_log(checkout, remote_agent):  # noqa: F811
    checkout.services(shell("job", "no-such-tool", agentId="far", kind="task"))
    checkout.up(code=1)
    assert "no-such-tool was not found" in why(checkout, "job")["explanation"]
    checkout.run("down")
    assert "no-such-tool was not found" in checkout.json("why", "job")["explanation"]
    assert not checkout.runtime.is_live()

    def agents(code):
        findings = checkout.json("doctor", code=code)["findings"]
        return [each["message"] for each in findings if each["area"] == "agents"]

    assert "far answers." in agents(0)
    remote_agent.stop()
    assert "far is out of reach" in agents(1)[-1]


def test_a_running_service_shows_its_error_count_and_its_latest_error(checkout):
    source = """
        import sys, time, traceback
        print("ERROR an early one", file=sys.stderr)
        print("INFO carrying on", file=sys.stderr)
        try:
            {}["price"]
        except KeyError:
            traceback.print_exc()
        print("INFO still here", file=sys.stderr)
        time.sleep(900)
    """
    checkout.services(idle("api", command=checkout.script("api.py", source)), idle("db"))
    checkout.up()
    checkout.until_row("api", errors=2)
    until(lambda: "still here" in checkout.output())
    header, api, db = checkout.run("status").stdout.splitlines()
    column = header.index("ERRORS")
    assert (api[column], db[column]) == ("2", " ")
    told = checkout.run("why", "api").stdout
    assert "Traceback" in told and "KeyError: 'price'" in told and "2 errors" in told
    assert "early" not in told and "still here" not in told
    assert why(checkout, "db")["lines"] == []
