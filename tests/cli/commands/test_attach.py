import signal

from support.hosts import hosts, new_agent, remote_agent  # noqa: F401
from support.terminal import Terminal
from support.waiting import until

SECRET = "quiet-harbour-41"
DEBUGGED = """
    import os, pdb, signal, sys, time

    signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"[%dx%d]" % os.get_terminal_size()))
    answer = 41
    pdb.Pdb(nosigint=True, readrc=False).set_trace()
    try:
        print("\\x1b[?1049hsleeping")
        while True:
            time.sleep(0.05)
    except KeyboardInterrupt:
        print("interrupted")
    sys.stdin.readline()
"""


def test_pdb_works_in_an_attached_terminal_which_always_comes_back(checkout):
    checkout.services({"name": "app", "command": checkout.script("app.py", DEBUGGED), "tty": True})
    checkout.run("secret", "set", "app", "KEY", stdin=SECRET)
    checkout.up()
    pid = checkout.row("app")["pid"]
    until(lambda: checkout.api("GET", "/logs?text=Pdb")["lines"])

    with Terminal(checkout, "attach", "app") as terminal:
        terminal.expect("(Pdb) ")
        terminal.expect("[80x24]")
        terminal.type(SECRET[0])  # which might begin the secret, and is echoed all the same
        terminal.expect(SECRET[0])
        terminal.type("\x15p answer + 1, os.environ['KEY']\r")
        terminal.expect("(42, '********')")
        terminal.expect("(Pdb) ")
        terminal.resize(30, 100)
        terminal.expect("[100x30]")
        terminal.type("\x1d")
        assert terminal.exit_code() == 0 and terminal.is_restored
        assert SECRET not in terminal.screen

    until(lambda: checkout.api("GET", "/logs?text=(42")["lines"])
    checkout.kill("agent")
    assert checkout.until_row("app", status="running")["pid"] == pid
    with Terminal(checkout, "attach", "app") as terminal:
        terminal.expect("(Pdb) ")
        until(lambda: not terminal.is_restored)
        terminal.type("c\r")
        terminal.expect("sleeping")
        terminal.type("\x03")
        terminal.expect("interrupted")
        terminal.process.send_signal(signal.SIGTERM)
        terminal.expect("\x1b[?1049l")
        assert terminal.exit_code() == 0 and terminal.is_restored

    assert checkout.row("app")["pid"] == pid
    assert all(text in checkout.output() for text in ("(42, '********')", "interrupted"))


def test_a_frozen_or_killed_attacher_holds_up_neither_the_service_nor_its_log(checkout):
    command = "echo waiting; read go; yes $(printf %0999d 0) | head -n 20000; echo over; cat"
    checkout.services({"name": "app", "command": command, "shell": True, "readyAfterMs": 0})
    checkout.up()
    with Terminal(checkout, "attach", "app") as terminal:
        terminal.expect("waiting")
        terminal.process.send_signal(signal.SIGSTOP)
        checkout.api("POST", "/services/app/input", {"line": "go"})
        until(lambda: checkout.api("GET", "/logs?limit=1&text=over")["lines"])
    assert checkout.output().count("\n") == 20_002

    with Terminal(checkout, "attach", "app") as terminal:
        terminal.expect("over")
        checkout.kill("agent")
        terminal.expect("The connection to the agent was lost")
        assert terminal.exit_code() == 1 and terminal.is_restored


def test_a_remote_service_takes_lines_shortcuts_and_saves(checkout, remote_agent):  # noqa: F811
    (checkout.root / "rules.sed").write_text("s/^/got /\n")
    checkout.services(
        {"name": "far", "command": "sed -u -f rules.sed", "agentId": "far", "readyAfterMs": 0}
        | {"cwd": str(checkout.root), "watch": "*.sed"}
        | {"shortcuts": [{"label": "rules", "command": "cat rules.sed"}]},
        {"name": "idle", "command": "cat", "autostart": False, "replicas": 2},
        {"name": "near", "command": "cat", "readyAfterMs": 0}
        | {"dependsOn": [{"service": "far", "restart": True}]},
    )
    checkout.up()
    follower = checkout.row("near")["pid"]
    checkout.run("attach", "far", stdin="piped\n")
    assert checkout.run("shortcut", "far", "rules").stdout == "s/^/got /\n"
    assert "idle.1, idle.2" in checkout.run("attach", "idle", code=2).stderr
    assert checkout.request("POST", "/services/idle.1/input", {"line": "x"})[1]["error"]["fix"]

    with Terminal(checkout, "attach", "far") as terminal:
        terminal.expect("got piped")
        (checkout.root / "rules.sed").write_text("s/^/now /\n")
        terminal.expect("far has restarted")
        checkout.until_row("near", lambda row: row["pid"] != follower, ready=True)
        assert "notification" not in {event["type"] for event in checkout.api("GET", "/events")}
        terminal.type("typed\n")
        terminal.expect("now typed")
        checkout.api("POST", "/services/far/input", {"line": "posted"})
        terminal.expect("now posted")
        checkout.api("POST", "/stop", {"names": ["far"]})
        terminal.expect("far: stopped")
        assert terminal.exit_code() == 0 and terminal.is_restored
