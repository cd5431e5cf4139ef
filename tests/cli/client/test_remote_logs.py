import os
import signal

from support.hosts import hosts, new_agent, remote_agent  # noqa: F401
from support.waiting import until

COUNTER = """
    import itertools, time
    for number in itertools.count():
        print(number)
        time.sleep(0.005)
"""


def test_remote_lines_are_merged_searched_and_still_there_after_down(checkout, remote_agent):  # noqa: F811
    def task(name, text, **fields):
        return {"name": name, "command": f"echo {text}", "kind": "task", **fields}

    checkout.services(
        task("first", "one"),
        task("second", "ERROR two", dependsOn=["first"], agentId="far"),
        task("third", "three", dependsOn=["second"]),
        {"name": "bad", "command": "sh -c 'echo last words; exit 1'", "agentId": "far"}
        | {"autostart": False, "restartStrategy": "none"},
    )
    attached = checkout.spawn("up")
    until(lambda: all(f"| {text}" in attached.out.read_text() for text in ("ERROR two", "three")))
    assert checkout.output() == "one\nERROR two\nthree\n"
    assert checkout.run("logs", "--plain", "-n", "2").stdout == "ERROR two\nthree\n"
    assert [line["service"] for line in checkout.json_lines("logs", "--level", "error")] == [
        "second"
    ]
    assert checkout.api("GET", "/logs?text=two")["lines"][0]["service"] == "second"
    assert "last words" in checkout.run("start", "bad", code=1).stderr
    attached.send_signal(signal.SIGINT)
    assert attached.wait(60) == 0

    checkout.run("down")
    assert checkout.output("second") == "ERROR two\n"
    assert not checkout.runtime.is_live()

    remote_agent.stop()
    assert "out of reach" in checkout.run("logs", "second", code=1).stderr
    partly = checkout.run("logs", "--plain")
    assert (partly.stdout, "out of reach" in partly.stderr) == ("one\nthree\n", True)


def test_a_follower_misses_and_repeats_no_line_across_a_partition(hosts, new_agent):  # noqa: F811
    checkout = hosts.checkout()
    agent = new_agent(hosts.there).start().pair(checkout, workdir=checkout.root)
    command = checkout.script("count.py", COUNTER)
    checkout.services({"name": "count", "command": command, "agentId": "far", "readyAfterMs": 0})
    checkout.up()
    follower = checkout.spawn("logs", "count", "-f", "--plain", "-n", "all")

    def numbers():
        return [int(line) for line in follower.out.read_text().split("\n")[:-1]]

    def goes_on():
        seen = len(numbers())
        until(lambda: len(numbers()) > seen + 50)

    goes_on()
    hosts.cut()
    until(lambda: "out of reach" in follower.err.read_text())
    hosts.fix()
    goes_on()
    agent.crash()
    os.kill(checkout.runtime.controller.holder().pid, signal.SIGKILL)
    until(lambda: checkout.status()["count"]["status"] == "running")
    goes_on()
    seen = numbers()
    assert seen == list(range(len(seen)))


def test_lines_stay_readable_after_a_rename_a_move_and_a_removal(checkout, remote_agent):  # noqa: F811
    command = f"sh -c 'cat {checkout.root}/word; sleep 600'"

    def run(expected, **service):
        (checkout.root / "word").write_text(expected[-1] + "\n")
        checkout.services({"command": command, "readyAfterMs": 0, **service})
        checkout.up()
        until(lambda: said(service["name"]) == expected)

    def said(*names):
        return checkout.run("logs", "--plain", *names).stdout.split()

    run(["one"], name="old")
    run(["one", "two"], name="new")
    run(["one", "two", "three"], name="new", agentId="far")
    run(["four"], name="other", env={"A": "1"})
    assert said("old") == ["one"]
    assert said() == ["one", "two", "three", "four"]
    found = checkout.api("GET", "/logs?service=new&stream=stdout")["lines"]
    assert [line["text"] for line in found] == ["three", "two", "one"]
