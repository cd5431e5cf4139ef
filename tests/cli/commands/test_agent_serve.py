"""`runeya agent serve`, as its owner runs it."""

import os
import re
import signal
import subprocess
from pathlib import Path

from support.hosts import new_agent  # noqa: F401
from support.programs import is_alive
from support.waiting import until


def far(name, command="sleep 600", **fields):
    return {"name": name, "command": command, "agentId": "far", "readyAfterMs": 0, **fields}


def in_foreground(agent, log, *options, env=None):
    with log.open("wb") as output:
        process = subprocess.Popen(
            agent.command("serve", "--listen", agent.listen, *options),
            env={**agent.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    until(lambda: "Listening" in log.read_text(), what=log.read_text)
    return process


def until_adopted(checkout, agent, old_agent_pid):
    until(lambda: (found := agent.home.runtime.agent.holder()) and found.pid != old_agent_pid)
    until(lambda: checkout.api("GET", "/agents")[1]["reachable"])
    return checkout.until_row("web", status="running")["pid"]


def test_services_outlive_a_crash_and_upgrades_and_end_with_the_agent(
    new_agent,  # noqa: F811
    checkout,
    tmp_path,
):
    agent, log = new_agent(), tmp_path / "serve.log"
    agent.url = agent.url.replace("https", "http")
    first = in_foreground(agent, log)
    agent.passphrase = re.search(r"Passphrase: (\S+)", log.read_text())[1]
    agent.pair(checkout)
    checkout.services(far("web", "setsid sleep 600 & exec sleep 601", shell=True))
    checkout.up()
    pid = checkout.row("web")["pid"]

    def agent_pid():
        return agent.home.runtime.agent.holder().pid

    before = agent_pid()
    agent.crash()
    assert until_adopted(checkout, agent, before) == pid

    os.kill(before := agent_pid(), signal.SIGSTOP)
    assert until_adopted(checkout, agent, before) == pid

    before = agent_pid()
    assert "already runs" in agent.run("serve", "--listen", agent.listen, code=1).stderr
    assert (
        "plain HTTP"
        in agent.run("serve", "--listen", agent.listen, "--tls", "--detach", code=2).stderr
    )
    assert agent_pid() == before
    upgraded = agent.run("serve", "--listen", agent.listen, "--detach")
    assert "To stop it: runeya agent stop --state-dir /" in upgraded.stderr
    assert "Passphrase" not in upgraded.stdout and first.wait(60) == 0
    assert until_adopted(checkout, agent, before) == pid

    unit = in_foreground(agent, log, "--keep-services")
    unit.terminate()
    assert unit.wait(60) == 0 and is_alive(pid)

    last = in_foreground(agent, log)
    assert checkout.until_row("web", status="running")["pid"] == pid
    last.terminate()
    assert last.wait(60) == 0
    until(lambda: not agent.processes(), what=agent.processes)


def test_stacks_are_kept_apart_get_no_passphrase_and_stop_even_with_no_launcher(
    new_agent,  # noqa: F811
    new_checkout,
    tmp_path,
):
    agent, checkouts = new_agent(), [new_checkout("one"), new_checkout("two")]
    given = {"RUNEYA_AGENT_PASSPHRASE": agent.passphrase}
    launcher = in_foreground(agent, tmp_path / "serve.log", "--tls", env=given)
    for checkout in checkouts:
        agent.pair(checkout)
        checkout.services(far("web"))
        checkout.up()
    one, two = (checkout.row("web") for checkout in checkouts)
    assert one["id"] == two["id"] and one["pid"] != two["pid"]
    for checkout, row in zip(checkouts, (one, two), strict=True):
        assert Path(f"/proc/{row['pid']}/cwd").resolve() == agent.root_of(checkout)
    seen = {each.pid: f"{each.environ()} {each.cmdline()}" for each in agent.processes()}
    assert {launcher.pid, one["pid"]} <= seen.keys() and agent.passphrase not in str(seen)

    checkouts[0].run("down")
    assert not is_alive(one["pid"]) and is_alive(two["pid"])
    os.kill(launcher.pid, signal.SIGKILL)
    launcher.wait()
    agent.stop()
    assert not is_alive(two["pid"])


def test_a_short_passphrase_is_refused_and_nothing_is_written(new_agent):  # noqa: F811
    agent = new_agent()
    done = agent.run("serve", "--listen", agent.listen, "--passphrase-stdin", stdin="abc", code=2)
    assert "at least 16 characters" in done.stderr and not agent.state_dir.exists()
