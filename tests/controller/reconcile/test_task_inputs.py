import os

from runeya.controller.reconcile.task_inputs import missing_output, read_inputs


def test_a_task_runs_only_when_it_has_to_and_why_says_which(checkout):
    lock, runs, out = (checkout.root / name for name in ("deps.lock", "runs", "out"))
    command = "echo >> runs; touch out; grep -qv broken deps.lock"
    task = {"name": "install", "kind": "task", "shell": True, "command": command}
    task |= {"inputs": ["*.lock"], "outputs": ["out"]}
    follower = {"name": "api", "command": "sleep 600", "readyAfterMs": 0}
    follower["dependsOn"] = [{"service": "install", "restart": True}]
    checkout.services(task, follower)
    lock.write_text("1")

    def after(operation="/up", **body):
        checkout.request("POST", operation, body)
        return len(runs.read_text()), checkout.row("install")["reason"]

    checkout.up()
    pid = checkout.row("api")["pid"]
    os.utime(lock, (1, 1))
    count, reason = after()
    assert (count, checkout.row("api")["pid"]) == (1, pid) and reason.startswith("skipped")
    lock.write_text("2")
    assert after()[0] == 2
    assert "deps.lock changed" in checkout.run("why", "install").stdout
    assert checkout.row("api")["pid"] != pid
    out.unlink()
    assert after()[1].endswith("its output out was missing")
    checkout.services(task | {"command": f"{command} # edited"}, follower)
    assert after()[1].endswith("its command changed")
    assert after("/start", names=["install"])[0] == 5
    lock.write_text("broken")
    assert after()[0] == 6
    count, reason = after()
    assert count == 7 and reason.endswith("its last run did not succeed")
    checkout.services(task | {"inputs": ["*.lokc"], "command": "true"}, follower)
    assert "'*.lokc' matches no file" in checkout.api("POST", "/up", {})["warnings"][0]


def test_globs_leave_out_what_is_excluded_or_installed(tmp_path):
    for name in ("a/package.json", "b/package.json", "node_modules/x/package.json"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("{}")
    files, idle = read_inputs(str(tmp_path), ["**/package.json", "!b", "x.lock"], tmp_path / ".r")
    assert (list(files), idle) == (["a/package.json"], "x.lock")
    assert missing_output(str(tmp_path), ["node_modules", "a/*.json", "dist/**"]) == "dist/**"
