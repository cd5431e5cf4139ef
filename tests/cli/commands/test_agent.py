"""Pairing, placing and policy, on a stack that runs."""

from pathlib import Path

from support.hosts import new_agent, remote_agent  # noqa: F401
from support.programs import is_alive
from support.waiting import until

# ruff: noqa: F811


def far(name, command="sleep 600", **fields):
    return {"name": name, "command": command, "agentId": "far", "readyAfterMs": 0, **fields}


def test_a_live_stack_follows_pairing_rotation_moves_and_removal(new_agent, checkout, tmp_path):
    agent = new_agent()
    agent.env["HOME"] = str(tmp_path)
    (tmp_path / "shop" / "db").mkdir(parents=True)
    agent.start()
    checkout.services(far("db", cwd="db"))
    (checkout.root / "db").mkdir()
    assert "no agent named 'far'" in checkout.up(code=1).stderr
    checkout.run("agent", "place", "db", "local")
    checkout.api("POST", "/up", {})
    here = checkout.until_row("db", agent="local", status="running")["pid"]

    body = {"name": "far", "url": agent.url, "passphrase": "wrong", "workdir": "~/shop"}
    status, answer = checkout.request("POST", "/agents", body)
    assert (status, answer["error"]["field"]) == (400, "passphrase")
    checkout.api("POST", "/agents", body | {"passphrase": agent.passphrase})
    agent.paired.append(checkout)
    checkout.run("agent", "place", "db", "--reset")
    checkout.api("POST", "/up", {})
    there = checkout.until_row("db", agent="far", status="running")["pid"]
    assert not is_alive(here)
    assert Path(f"/proc/{there}/cwd").resolve() == tmp_path / "shop" / "db"

    key = agent.home.stored_key()
    assert "New passphrase: " in checkout.run("agent", "rotate", "far").stdout
    assert agent.home.stored_key() != key
    until(lambda: all(row["reachable"] for row in checkout.api("GET", "/agents")))
    assert checkout.until_row("db", status="running")["pid"] == there
    rows = checkout.api("GET", "/agents")
    assert [(row["name"], row["services"]) for row in rows] == [("local", 0), ("far", 1)]

    status, answer = checkout.request("DELETE", "/agents/far")
    assert status == 409 and "db may still run" in answer["error"]["message"]
    checkout.run("down")
    own, listed = checkout.json("agent", "list")
    assert not own["reachable"] and listed["reachable"] and not checkout.runtime.is_live()
    assert "still the agentId of db" in checkout.run("agent", "rm", "far").stderr


def test_the_policy_covers_services_checks_stop_commands_and_shortcuts(
    remote_agent, checkout, tmp_path
):
    touch = f"touch {tmp_path / 'ran'}"
    remote_agent.run("policy", "--allow-dir", tmp_path / "work", "--deny", "touch")
    checkout.services(
        far("denied", f"true && {touch}", shell=True),
        far("elsewhere", cwd=str(tmp_path)),
        far("checked", healthCheck={"type": "exec", "command": touch}),
        far(
            "web",
            stopCommand=touch,
            shortcuts=[
                {"id": "bad", "label": "bad", "command": touch},
                {"id": "where", "label": "where", "command": "pwd"},
            ],
        ),
    )
    checkout.up(code=1)
    denial = "policy denies the command 'touch'"
    assert denial in checkout.until_row("denied", status="failed")["reason"]
    assert "does not allow the folder" in checkout.until_row("elsewhere", status="failed")["reason"]
    checkout.until_row("checked", lambda row: denial in row["reason"])
    pid = checkout.until_row("web", status="running")["pid"]
    assert denial in str(checkout.request("POST", "/services/web/shortcuts/bad"))
    where = checkout.api("POST", "/services/web/shortcuts/where")
    assert where["output"].strip() == str(remote_agent.root_of(checkout))
    checkout.api("POST", "/stop", {})
    assert not is_alive(pid) and not (tmp_path / "ran").exists()


def test_an_agent_that_is_gone_for_good_can_be_given_up(remote_agent, checkout):
    checkout.services(far("db"))
    checkout.up()
    remote_agent.power_off()
    checkout.run("agent", "place", "db", "local")
    assert "db can't move to local" in checkout.up(code=1).stderr
    checkout.run("agent", "rm", "far", "--force")
    assert "db may still run on 'far'" in checkout.up().stderr
    assert checkout.row("db").items() >= {"agent": "local", "status": "running"}.items()
