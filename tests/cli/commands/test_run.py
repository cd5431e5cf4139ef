import signal

from support.programs import is_alive
from support.sample_services import idle, shell
from support.waiting import until


def states(checkout):
    return {row["label"]: (row["status"], row["pid"]) for row in checkout.api("GET", "/services")}


def test_a_task_gets_what_it_needs_and_its_output_and_code_are_passed_on(checkout):
    script = "echo out; echo err >&2; printf last; exit 7"
    e2e = shell("e2e", script, "db", kind="task", autostart=False)
    checkout.services(idle("db"), shell("other", "touch ran; sleep 1000"), e2e)
    done = checkout.run("run", "e2e", code=7)
    assert done.stdout == "out\nlast\n" and "err\n" in done.stderr
    assert not (checkout.root / "ran").exists()
    assert not checkout.runtime.is_live()
    until(lambda: not checkout.processes())
    assert "runeya run db -- COMMAND" in checkout.run("run", "db", code=2).stderr


def test_a_stack_that_was_up_is_left_as_it_was_however_the_command_ends(checkout):
    crash = "until [ -e crash ]; do sleep 0.05; done; echo disk on fire; exit 3"
    flaky = shell("flaky", crash, autostart=False, readyAfterMs=0)
    broken = shell("broken", "echo no schema; exit 1", kind="task", autostart=False)
    after = shell("after", "true", "broken", kind="task", autostart=False)
    checkout.services(idle("db"), flaky, broken, after)
    checkout.up()
    before = states(checkout)["db"]
    checkout.services(idle("db", env={"OUTDATED": "1"}), flaky, broken, after)
    checkout.state("environments.json", [{"name": "dev", "variables": {"MODE": {"value": "ci"}}}])

    script = 'read -r given; echo "$given $MODE"; exit 5'
    done = checkout.run("run", "--", "sh", "-c", script, code=5, stdin="hi\n")
    assert done.stdout == "hi ci\n"
    assert "no schema" in checkout.run("run", "after", code=1).stderr

    def start_command():
        (noted := checkout.root / "pid").unlink(missing_ok=True)
        script = "(sleep 1000 & echo $! > pid.tmp; mv pid.tmp pid); sleep 1000"
        process = checkout.spawn("run", "db", "flaky", "--", "sh", "-c", script)
        until(noted.exists)
        return process, int(noted.read_text())

    process, orphan = start_command()
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 143 and not is_alive(orphan)
    assert states(checkout)["flaky"] == ("stopped", None)

    process, orphan = start_command()
    (checkout.root / "crash").touch()
    assert process.wait(60) == 1 and not is_alive(orphan)
    assert "disk on fire" in process.err.read_text()
    assert "flaky crashed during the run" in process.err.read_text()
    assert states(checkout)["db"] == before
    assert states(checkout)["after"] == ("stopped", None)


def test_a_temporary_service_changes_no_committed_file_and_is_gone_after_down(checkout):
    checkout.services(idle("db"))
    checkout.up()
    shared = (checkout.data / "services.json").read_bytes()
    (folder := checkout.root / "web").mkdir()
    checkout.run("start", "--name", "tunnel", "--", "pwd; exec sleep 1000", cwd=folder)
    checkout.run("start", "--name", "kept", "--", "sleep", "1000")
    assert checkout.output("tunnel") == f"{folder}\n"
    assert "already" in checkout.run("start", "--name", "db", "--", "true", code=2).stderr
    checkout.run("service", "add", "--personal", "kept")
    checkout.run("down")
    checkout.up()
    assert {name: status for name, (status, _) in states(checkout).items()} == {
        "db": "running",
        "kept": "running",
    }
    assert (checkout.data / "services.json").read_bytes() == shared
