"""What reaches a service at each start, and what must not reach anything else."""

import shutil

import psutil

from support.sample_services import idle, pids, shell
from support.waiting import until


def variables(checkout, name):
    return psutil.Process(pids(checkout)[name]).environ()


def test_each_start_has_its_callers_environment_and_nothing_stale_or_foreign(checkout):
    checkout.services(idle("a", env={"OF_A": "1", "DROPPED": "1"}), idle("b"))
    checkout.env.pop("VIRTUAL_ENV", None)
    ours = {"RUNEYA_TOKEN": "x", "RUNEYA_AGENT_PASSPHRASE": "x"}
    checkout.up(env={"PATH": "/usr/bin:/bin", "FIRST": "1", "LATIN_1": "caf\udce9", **ours})
    a, b = variables(checkout, "a"), variables(checkout, "b")
    assert (a["PATH"], a["FIRST"], a["OF_A"]) == ("/usr/bin:/bin", "1", "1")
    assert a["LATIN_1"] == "caf\udce9"
    assert not {"OF_A", "VIRTUAL_ENV", "PYTHONHOME", *ours} & b.keys()
    for pid in checkout.api("GET", "/info")["pids"].values():
        assert "OF_A" not in psutil.Process(pid).environ()

    checkout.services(idle("a", env={"OF_A": "2"}), idle("b"))
    checkout.run("restart", "a", env={"PATH": "/bin", "SECOND": "1"})
    a = variables(checkout, "a")
    assert (a["PATH"], a["SECOND"], a["OF_A"]) == ("/bin", "1", "2")
    assert not {"FIRST", "DROPPED"} & a.keys()
    assert not checkout.row("b")["outdated"]


def test_another_environment_restarts_just_the_services_whose_values_change(checkout):
    checkout.services(idle("api"), idle("db", envAllow=["SAME"]))
    checkout.state(
        "environments.json",
        [{"name": name, "variables": {"SAME": "1", "MODE": name}} for name in ("dev", "staging")],
    )
    checkout.up()
    db = pids(checkout)["db"]
    checkout.run("env", "use", "staging")
    assert variables(checkout, "api")["MODE"] == "staging"
    checkout.up("--env", "dev")
    assert variables(checkout, "api")["MODE"] == "dev"
    assert pids(checkout)["db"] == db
    assert "none was restarted" in checkout.run("env", "use", "dev").stderr


def test_a_secret_shows_nowhere_and_a_lost_key_fails_only_those_who_need_it(checkout, private_home):
    secret = "correct-horse-battery-staple"
    checkout.services(
        shell("api", 'echo "ERROR $TOKEN"; exec sleep 900'),
        shell("job", 'echo "$TOKEN"; exit 1', kind="task", autostart=False),
        idle("plain"),
    )
    for name in ("api", "job"):
        checkout.run("secret", "set", name, "TOKEN", stdin=secret)
    said = [checkout.up(), checkout.run("start", "job", code=1)]
    assert "│ ********" in said[-1].stderr
    assert variables(checkout, "api")["TOKEN"] == secret
    until(lambda: "ERROR ********" in (checkout.data / "events.jsonl").read_text())
    for command in ("status --json", "events", "info", "logs --raw", "env show api"):
        said.append(checkout.run(*command.split()))
    assert secret not in "".join(done.stdout + done.stderr for done in said)
    assert secret not in str([process.cmdline() for process in checkout.processes()])
    files = [*checkout.root.rglob("*"), *private_home.rglob("*")]
    assert [path for path in files if path.is_file() and secret.encode() in path.read_bytes()] == []

    checkout.run("down")
    (checkout.data / ".encryption.key").unlink()
    shutil.rmtree(private_home / "state")
    refusal = checkout.up(code=1).stderr
    assert "api can't start" in refusal
    assert "key" in refusal
    checkout.until_row("plain", ready=True)
    assert checkout.row("api")["status"] == "failed"
