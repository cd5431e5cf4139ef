# ruff: noqa: F811
import os
import signal
import socket
import subprocess
import sys

from runeya.core.forwarding.loopback import is_free
from support.forwarded import ask, server
from support.hosts import hosts, new_agent, remote_agent  # noqa: F401
from support.programs import free_port
from support.waiting import until


def happened(checkout, kind):
    return [event["payload"] for event in checkout.events() if event["type"] == kind]


def test_across_two_machines_ports_and_files_follow_through_every_mishap(hosts, new_agent):
    here, there, checkout = hosts.here, hosts.there, hosts.checkout()
    agent = new_agent(there).start().pair(checkout)
    db = server(checkout, "db", 5432)
    api = server(checkout, "api", 8000, agentId="far", sync=True, dependsOn=["db"])
    api["env"] = {"DB": "{{services.db.port}}"}
    checkout.services(db, api, server(checkout, "private", 7000))
    assert "taken" not in checkout.up().stderr

    def works():
        return here.call(ask, 8000, "ask DB") == "api:db:"

    assert works() and here.call(ask, 8000, "x" * 10**7, "::1") == "api:" + "x" * 10**7
    assert there.call(is_free, 7000), "only what a service needs is forwarded to its machine"
    assert here.call(ask, 5432, host=there.address) is None, "and only on loopback"
    assert there.call(ask, 8000, host=here.address) is None
    copy = agent.root_of(checkout)
    assert (copy / "server.py").exists()
    pids = {name: row["pid"] for name, row in checkout.status().items()}

    hosts.cut()
    checkout.until_row("api", status="unknown")
    until(lambda: happened(checkout, "agent_lost"))
    assert here.call(ask, 8000) is None
    (checkout.root / "saved-meanwhile").touch()
    hosts.fix()
    until(works)
    until((copy / "saved-meanwhile").exists)

    checkout.kill("controller")
    assert there.call(ask, 5432) is None and not there.call(is_free, 5432), "it is kept for api"
    checkout.run("status")
    until(works)
    agent.crash()
    until(works)
    rows = checkout.status()
    assert {name: row["pid"] for name, row in rows.items() if not row["outdated"]} == pids

    checkout.services(db | {"agentId": "far"}, api | {"agentId": "local"})
    assert "taken" not in checkout.up().stderr, "the two have swapped machines and kept their ports"
    assert works() and here.call(ask, 5432) == "db:" and there.call(is_free, 8000)
    checkout.services(api | {"dependsOn": [], "env": {}})
    checkout.up()
    until(lambda: here.call(is_free, 5432))
    checkout.services(db, api)
    checkout.up()
    assert works()
    checkout.run("down")
    assert all(host.call(is_free, port) for host in (here, there) for port in (5432, 8000))


def test_a_port_that_a_stranger_has_moves_on_that_side_alone_and_stays_moved(hosts, new_agent):
    here, there, checkout = hosts.here, hosts.there, hosts.checkout()
    new_agent(there).start().pair(checkout)
    env = {"DB": "{{services.db.port}}", "URL": "{{services.db.url}}"}
    db = server(checkout, "db", 5432, url="postgres://localhost:5432/shop")
    api = server(checkout, "api", 8000, agentId="far", env=env)
    checkout.services(db, api, server(checkout, "auto", "auto", agentId="far", autostart=False))
    with (
        here.call(socket.create_server, ("::1", 8000), family=socket.AF_INET6),
        there.call(socket.create_server, ("", 5432)),
    ):
        said = checkout.up().stderr + checkout.up().stderr
    assert said.count("Port 8000 is taken on this machine, so api answers at localhost:18000") == 1
    assert said.count("Port 5432 is taken on the machine of 'far', so db answers at") == 1
    assert here.call(ask, 18000, "ask DB") == "api:db:"
    assert here.call(ask, 18000, "env URL") == "api:postgres://localhost:15432/shop"
    here_too = checkout.run("exec", "api", "--", "sh", "-c", "echo $PORT $DB $URL").stdout
    assert here_too == "18000 5432 postgres://localhost:5432/shop\n"
    moves = {
        (e["service"], e["agent"], e["forwardedPort"]) for e in happened(checkout, "port_moved")
    }
    assert moves == {("api", "local", 18000), ("db", "far", 15432)}

    (chosen_here,) = checkout.row("auto")["ports"]
    valid = (checkout.data / "services.json").read_text()
    checkout.kill("controller")
    checkout.state("services.json", "[broken")
    assert checkout.status()["api"]["ports"] == [18000], "whatever has become of the files"
    until(lambda: here.call(ask, 18000, "ask DB") == "api:db:")
    checkout.state("services.json", valid)
    checkout.run("down")
    with there.call(socket.create_server, ("", chosen_here)):
        checkout.up("db", "api", "auto")
    rows = checkout.status()
    assert (rows["api"]["ports"], rows["api"]["url"]) == ([18000], None)
    assert (rows["db"]["ports"], rows["db"]["url"]) == ([5432], db["url"])
    (port,) = rows["auto"]["ports"]
    assert port != chosen_here and here.call(ask, port, "env PORT") == f"auto:{port}"


def test_a_service_reaches_one_on_a_third_agent(checkout, remote_agent, new_agent):
    new_agent().start().pair(checkout, "third")
    port = free_port()
    db = server(checkout, "db", port, agentId="third")
    db["command"] = (
        f"sh -c 'until test -e {checkout.root}/go; do sleep 0.05; done; {db['command']}'"
    )
    api = server(checkout, "api", "auto", agentId="far", env={"DB": "{{services.db.port}}"})
    checkout.services(db, api)
    starting = checkout.spawn("up", "-d")
    until(lambda: (address := checkout.runtime.controller.holder()) and address.url)
    (forwarded,) = checkout.until_row("api", ready=True)["ports"]
    checkout.until_row("db", status="running")
    assert is_free(port), "all are on one machine, where no forward may take what db declared"
    assert ask(forwarded, "ask DB") == "api:refused"
    (checkout.root / "go").touch()
    assert starting.wait(120) == 0, starting.err.read_text()
    assert ask(forwarded, "ask DB") == "api:db:"
    assert ask(checkout.row("db")["ports"][0]) == "db:" and checkout.row("db")["ports"] != [port]


def test_a_wait_ends_only_once_a_new_controller_has_opened_the_forwards(checkout, remote_agent):
    web = server(checkout, "web", "auto", env={"API": "{{services.api.port}}"})
    checkout.services(web, server(checkout, "api", "auto", agentId="far"))
    checkout.up()
    (port,) = checkout.row("web")["ports"]
    checkout.kill("controller")
    far = remote_agent.home.runtime.agent.holder().pid
    os.kill(far, signal.SIGSTOP)
    try:
        said = checkout.run("wait", "web", "--timeout", "1", code=1).stderr
    finally:
        os.kill(far, signal.SIGCONT)
    assert "web was not ready after 1 s: waiting for port" in said
    checkout.run("wait", "web")
    assert ask(port, "ask API") == "web:api:"


def test_two_stacks_on_one_agent_each_reach_their_own(hosts, new_agent):
    agent = new_agent(hosts.there).start()
    one, two, env = hosts.checkout("one"), hosts.checkout("two"), {"DB": "{{services.db.port}}"}
    for checkout, port in ((one, 8001), (two, 8002)):
        agent.pair(checkout)
        db = server(checkout, "db", 5432 if checkout is two else 5431)
        db["command"] += f"-{checkout.root.name}"
        api = server(checkout, "api", port, agentId="far", env=env)
        api["ports"] += [5432] if checkout is one else []  # which it never binds
        checkout.services(db, api)
    with hosts.here.call(socket.create_server, ("", 5432)):
        one.up()
    two.up()
    assert hosts.there.call(is_free, 5432)
    assert hosts.here.call(ask, 8001, "ask DB") == "api:db-one:"
    assert hosts.here.call(ask, 8002, "ask DB") == "api:db-two:"


def test_a_port_lost_while_the_controller_was_dead_is_told_and_outdates_nothing(hosts, new_agent):
    here, checkout = hosts.here, hosts.checkout()
    new_agent(hosts.there).start().pair(checkout)
    web = server(checkout, "web", 3000, env={"API": "{{services.api.port}}"})
    checkout.services(web, server(checkout, "api", 8000, agentId="far"))
    checkout.up()
    checkout.kill("controller")
    until(lambda: here.call(is_free, 8000))
    with here.call(socket.create_server, ("", 8000)):
        checkout.run("status")
        checkout.until_row("api", lambda row: "localhost:8000 is taken" in row["reason"])
        assert [each["service"] for each in happened(checkout, "forward_failed")] == ["api"]
    until(lambda: here.call(ask, 3000, "ask API") == "web:api:")
    checkout.until_row("api", lambda row: "taken" not in row["reason"])
    assert not checkout.row("web")["outdated"]


def test_a_stack_on_one_machine_imports_none_of_this():
    daemons = "runeya.controller.startup, runeya.controller.api.server, runeya.agent.__main__"
    code = f"import sys, {daemons}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    parts = {
        part for name in loaded if name.startswith("runeya.") for part in name.split(".")[2:-1]
    }
    assert "runeya.controller.remote.services" in loaded
    assert not parts & {"forwarding", "sync", "fswatch"}


def test_a_down_that_missed_the_agent_closes_its_ports_at_the_next_contact(hosts, new_agent):
    checkout = hosts.checkout()
    new_agent(hosts.there).start().pair(checkout)
    api = server(checkout, "api", 8000, agentId="far", dependsOn=["db"])
    checkout.services(server(checkout, "db", 5432), api)
    checkout.up()
    hosts.cut()
    checkout.until_row("api", status="unknown")
    checkout.run("down", code=1)
    until(lambda: hosts.here.call(is_free, 8000))
    assert not hosts.there.call(is_free, 5432)
    hosts.fix()
    until(lambda: checkout.run("down", code=None).returncode == 0)
    until(lambda: hosts.there.call(is_free, 5432))
