from runeya.core.protocol.spec import StopPolicy, StopScope
from support.agent_rig import eventually, wait_for_file
from support.macos import on_both

PATIENT = 170_000
IDLE = "while :; do sleep 0.05; done"


async def test_the_stop_signal_is_the_one_asked_for_and_last_words_are_kept(rig):
    script = f"trap 'printf bye; exit 0' HUP; echo up; {IDLE} 2>/dev/null"
    rig.start("web", script, stop=StopPolicy("SIGHUP", timeout_ms=PATIENT))
    await rig.until_line("web", "up")
    assert (await rig.stop("web")).exit_code == 0
    assert rig.lines("web") == ["up", "bye"]


@on_both
async def test_with_leader_scope_workers_are_signalled_only_after_their_leader(rig):
    worker = f"(trap 'echo worker; exit' TERM; echo up; {IDLE}) 2>/dev/null &"
    script = f"trap 'sleep 0.2; echo leader; exit' TERM; {worker} wait"
    rig.start("db", script, stop=StopPolicy(scope=StopScope.LEADER, timeout_ms=PATIENT))
    await rig.until_line("db", "up")
    await rig.stop("db")
    assert rig.lines("db") == ["up", "leader", "worker"]


@on_both
async def test_with_group_scope_a_worker_is_signalled_while_its_leader_lives(rig):
    worker = f"(trap 'touch done; exit' TERM; echo up; {IDLE}) &"
    script = f"trap '{wait_for_file('done')}; exit 4' TERM; {worker} wait"
    rig.start("web", script, stop=StopPolicy(timeout_ms=PATIENT))
    await rig.until_line("web", "up")
    assert (await rig.stop("web")).exit_code == 4


async def test_a_stop_command_runs_in_the_services_folder_and_environment(rig):
    stop = StopPolicy(argv=("sh", "-c", "touch $FLAG"), timeout_ms=PATIENT)
    rig.start("db", f"{wait_for_file('quit')}; exit 5", env={"FLAG": "quit"}, stop=stop)
    await rig.until("db", ready=True)
    assert (await rig.stop("db")).exit_code == 5


async def test_a_stop_command_that_fails_is_reported_masked_and_the_signal_follows(rig):
    failing = StopPolicy(argv=("sh", "-c", "echo no hunter2; exit 9"), timeout_ms=PATIENT)
    rig.start("failing", stop=failing, secrets=("hunter2",))
    rig.start("missing", stop=StopPolicy(argv=("no-such-stopper",), timeout_ms=PATIENT))
    for name in ("failing", "missing"):
        await rig.until(name, ready=True)
        assert (await rig.stop(name)).signal == "SIGTERM"
    assert "the stop command exited with code 9: no ********" in rig.lines("failing", system=True)
    assert "command not found: no-such-stopper" in "".join(rig.lines("missing", system=True))


async def test_a_stop_command_that_hangs_is_ended_with_the_service(rig):
    rig.start("db", stop=StopPolicy(argv=("sleep", "600"), timeout_ms=200))
    await rig.until("db", ready=True)
    assert (await rig.stop("db")).signal == "SIGKILL"
    await eventually(lambda: not rig.processes())


async def test_the_stop_command_is_not_run_for_a_service_that_has_exited(rig):
    rig.start("db", "sleep 600 &", stop=StopPolicy(argv=("touch", "ran")))
    await rig.until("db", status="completed")
    assert not (rig.root / "ran").exists()
