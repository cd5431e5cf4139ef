import shutil

from support.git import git
from support.programs import PYTHON
from support.sample_services import idle, shell
from support.waiting import until


def test_worktrees_run_side_by_side_and_a_deleted_one_is_stopped_without_a_trace(
    new_checkout, private_home, tmp_path
):
    main, second = new_checkout("main"), new_checkout("second")
    server = f"{PYTHON} -S -m http.server {{{{port}}}} --bind 127.0.0.1"
    chatter = shell("chatter", "while :; do echo tick; sleep 0.05; done")
    main.services(idle("web", command=server, ports=["auto"]), chatter)
    main.run("secret", "set", "web", "TOKEN", stdin="hunter2")
    git(main.root, "init", "-b", "trunk")
    git(main.root, "add", ".")
    git(main.root, "commit", "-m", "Describe the stack")
    git(main.root, "worktree", "add", "../second")
    shutil.rmtree(private_home / "state")
    assert [start.wait() for start in [each.spawn("up", "-d") for each in (main, second)]] == [0, 0]

    def listed(*options):
        return {row["root"]: row for row in main.json("ls", *options, cwd=tmp_path)}

    one, two = listed().values()
    assert [(row["branch"], row["status"], row["running"]) for row in (one, two)] == [
        ("trunk", "running", 2),
        ("second", "running", 2),
    ]
    assert one["ports"] == main.row("web")["ports"] != two["ports"]
    assert main.json("doctor")["ok"]  # its own services hold its ports

    trash = second.root.rename(tmp_path / "trash")
    until(lambda: shutil.rmtree(trash, ignore_errors=True) or not trash.exists())
    until(lambda: second.row("chatter")["droppedLines"])
    second.kill("controller")
    shutil.rmtree(private_home / "state")  # the runtime folder is enough to find it
    table = main.run("ls", cwd=tmp_path).stdout
    assert f"{second.root} (gone)" in table and "unattended" in table
    assert not second.runtime.controller.holder()

    assert "runeya ls" in main.run("ls", "--stop", "/x", code=2).stderr
    assert list(listed("--stop-gone")) == [str(main.root)]
    assert second.processes() == []
    assert not second.root.exists() and not second.runtime.path.exists()
    assert main.row("web")["ready"]
    main.run("ls", "--stop", "main", cwd=tmp_path)
    assert main.processes() == []


def test_a_checkout_that_is_moved_while_it_runs_drops_no_line_and_is_not_started_twice(checkout):
    command = "i=0; while :; do echo $i; i=$((i+1)); echo $i >> count; sleep 0.02; done"
    checkout.services({"name": "web", "command": f"sh -c '{command}'", "readyAfterMs": 0})
    checkout.up()
    moved = checkout.root.rename(checkout.root.with_name("moved"))
    assert "was moved" in checkout.run("status", cwd=moved, code=1).stderr
    (moved / ".runeya/run/started-in").unlink()  # as `git clean` would
    for command in (["up", "-d"], ["stop", "web"]):
        assert "was moved" in checkout.run(*command, cwd=moved, code=1).stderr
    before = checkout.runtime.agent.holder().pid
    checkout.kill("agent")
    until(lambda: (new := checkout.runtime.agent.holder()) and new.url and new.pid != before)
    checkout.kill("controller", "agent")
    checkout.run("down", cwd=moved)
    lines = checkout.run("logs", "--plain", "-n", "all", cwd=moved).stdout.split()
    assert lines == [str(number) for number in range(len(lines))]
    assert len(lines) >= len((moved / "count").read_text().split())
    assert checkout.processes() == []
    assert checkout.json("status", cwd=moved)[0]["status"] == "stopped"
