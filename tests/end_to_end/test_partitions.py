"""One stack on two hosts, with a link that can be cut and overheard."""

import os
import signal
import socket
import time

from support.hosts import hosts, new_agent  # noqa: F401
from support.programs import is_alive, require
from support.waiting import until

# ruff: noqa: F811

SECRET = "s3cret-of-the-database"
SKEW_MS = 3 * 3600 * 1000


def service(name, command="sleep 600", **fields):
    return {"name": name, "command": command, "agentId": "far", "readyAfterMs": 0, **fields}


def set_clock_ahead(agent, folder):
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(
        f"import time\nreal = time.time_ns\ntime.time_ns = lambda: real() + {SKEW_MS} * 10**6\n"
    )
    agent.env["PYTHONPATH"] = str(folder)


def changes(checkout, name):
    events = checkout.api("GET", "/events")
    kind = "service_status_changed"
    return [e for e in events if e["type"] == kind and e["payload"]["service"] == name]


def sleepers(agent, seconds):
    return [each.pid for each in agent.processes() if each.cmdline() == ["sleep", seconds]]


def test_through_a_partition_the_agent_supervises_and_nothing_is_doubled_or_missed(
    hosts, new_agent, tmp_path
):
    checkout, agent = hosts.checkout(), new_agent(hosts.there)
    set_clock_ahead(agent, tmp_path / "clock")
    agent.start().pair(checkout)
    checkout.services(
        service("db"),
        service("crashy", "sleep 601"),
        service("late", "sleep 602", autostart=False),
        service("web", agentId="local"),
    )
    began = time.time() * 1000
    checkout.up()
    db, crashy = checkout.row("db"), checkout.row("crashy")
    assert abs(db["startedAt"] - began) < SKEW_MS / 10

    cut_at = checkout.api("GET", "/events")[-1]["seq"]
    hosts.cut()
    checkout.until_row("db", status="unknown")
    os.kill(crashy["pid"], signal.SIGKILL)
    (heir,) = until(lambda: set(sleepers(agent, "601")) - {crashy["pid"]})
    checkout.api("POST", "/restart", {"names": ["web"]})
    refusal = checkout.up("late", code=1).stderr
    assert "late needs the agent 'far', which is out of reach" in refusal
    assert not checkout.api("GET", "/agents")[1]["reachable"]

    hosts.fix()
    assert checkout.until_row("db", status="running")["pid"] == db["pid"]
    assert checkout.until_row("crashy", status="running", restarts=1)["pid"] == heir
    checkout.until_row("late", status="running")
    assert [len(sleepers(agent, each)) for each in ("600", "601", "602")] == [1, 1, 1]
    told = changes(checkout, "crashy")
    assert [e["payload"]["status"] for e in told] == ["waiting", "running", "backoff", "running"]
    assert all(e["payload"]["agentTs"] - e["ts"] > SKEW_MS * 0.9 for e in told)
    since = checkout.api("GET", f"/events?after={cut_at}")
    back = [e for e in since if e["type"] == "agent_connected" and e["seq"] < told[2]["seq"]][-1]
    assert told[1]["ts"] < told[2]["ts"] < back["ts"]


def test_services_return_after_a_reboot_and_a_cut_off_down_is_finished_later(hosts, new_agent):
    checkout = hosts.checkout()
    agent = new_agent(hosts.there).start().pair(checkout)
    checkout.services(service("db"), service("web", agentId="local", dependsOn=["db"]))
    checkout.up()
    before, web = checkout.row("db")["pid"], checkout.row("web")["pid"]
    checkout.kill("controller")
    agent.power_off()
    agent.start()
    checkout.run("status")
    db = checkout.until_row("db", status="running")["pid"]
    assert db != before

    hosts.cut()
    assert "Could not reach the agent of db (far)" in checkout.run("down", code=1).stderr
    assert is_alive(db) and not is_alive(web) and not checkout.runtime.is_live()
    assert checkout.status()["db"]["status"] == "unknown"
    hosts.fix()
    checkout.state("services.json", "{ broken")
    checkout.run("down")
    assert not is_alive(db) and not checkout.runtime.is_live()


def test_neither_the_wire_nor_the_agents_disk_holds_a_secret(hosts, new_agent, tmp_path):
    capture, said = tmp_path / "wire.pcap", tmp_path / "tcpdump.log"
    argv = [require("tcpdump", "/usr/sbin"), "-i", "wire", "-n", "-U", "--immediate-mode"]
    with capture.open("wb") as out, said.open("wb") as err:
        tcpdump = hosts.there.spawn(
            *argv, "-Z", "root", "-B", "16384", "-w", "-", stdout=out, stderr=err
        )
    try:
        until(lambda: "listening on" in said.read_text(), what=said.read_text)
        checkout = hosts.checkout()
        agent = new_agent(hosts.there).start().pair(checkout)
        script = 'echo "token $TOKEN, canary $CANARY"; exec sleep 600'
        checkout.services(service("db", script, shell=True, env={"CANARY": "not-a-secret"}))
        checkout.run("secret", "set", "db", "TOKEN", stdin=SECRET)
        checkout.up()
        pid = checkout.row("db")["pid"]
        assert [p.environ()["TOKEN"] for p in agent.processes() if p.pid == pid] == [SECRET]

        def disk():
            files = (path for path in agent.state_dir.rglob("*") if path.is_file())
            return b"".join(path.read_bytes() for path in files)

        until(lambda: b"token ********, canary not-a-secret" in disk())  # the search can find
        with hosts.here.call(socket.socket, type=socket.SOCK_DGRAM) as plain:
            plain.sendto(b"sent in the clear", (hosts.there.address, 9))
        until(lambda: b"sent in the clear" in capture.read_bytes())  # and so can this one
    finally:
        tcpdump.terminate()
        tcpdump.wait()
    wire = capture.read_bytes()
    assert wire.count(b"\x17\x03\x03") > 20  # TLS records
    for hidden in (SECRET, agent.passphrase):
        assert hidden.encode() not in wire + disk()
    key = agent.home.stored_key().key
    assert not any(each in wire for each in (key, key.hex().encode(), b"not-a-secret"))
