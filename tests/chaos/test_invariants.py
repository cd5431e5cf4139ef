import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from chaos import invariants, reality
from chaos.commands import Result
from chaos.endurance import growth
from chaos.invariants import GARBAGE, Row
from chaos.reality import Role, Sighting
from chaos.results import Sample
from chaos.script import Command
from chaos.site import SECRET_PREFIX, Side
from support.git import git
from support.waiting import until

AGENT = Sighting(2, Side.LOCAL, Role.AGENT)
WEB = Sighting(10, Side.LOCAL, Role.SERVICE, "web", leader=10)
CHILD = Sighting(11, Side.LOCAL, Role.DESCENDANT, "web", leader=10)
SOUND = [AGENT, replace(AGENT, pid=3, side=Side.REMOTE), WEB, CHILD, replace(CHILD, pid=12)]


@pytest.mark.parametrize(
    ("extra", "problem"),
    [
        (replace(AGENT, pid=4), "duplicate"),
        (replace(WEB, pid=20, leader=20), "duplicate"),
        (replace(CHILD, pid=8, leader=7), "orphan"),
        (Sighting(5, Side.LOCAL, Role.KEEPER, frozen=True), "frozen"),
    ],
)
def test_a_stray_process_is_found(extra, problem):
    assert not list(invariants.strays(SOUND))
    assert problem in next(invariants.strays([*SOUND, extra]))


def test_a_real_orphan_shows_in_proc_and_to_the_next_run(tmp_path):
    program = Path(reality.__file__).with_name("service.py")
    name, leaders = f"web{os.getpid()}", []

    def ours():
        return [each for each in reality.look() if each.name == name]

    def run_and_kill():
        argv = [sys.executable, "-I", "-S", program, name, tmp_path]
        with subprocess.Popen(argv, env={}, stdout=subprocess.PIPE) as leader:
            leaders.append(leader.pid)
            leader.stdout.readline()
            leader.kill()

    try:
        run_and_kill()
        assert not list(invariants.overlaps(tmp_path))
        until(lambda: sum("orphan" in each for each in invariants.strays(ours())) == 2)
        run_and_kill()
        assert f"pid {leaders[1]}" in next(invariants.overlaps(tmp_path))
        until(lambda: [each.role for each in ours()] == [Role.DESCENDANT] * 4)
    finally:
        for each in ours():
            psutil.Process(each.pid).send_signal(signal.SIGKILL)


@pytest.mark.parametrize(
    ("rows", "seen"),
    [
        ([Row("web", "running", 9)], [WEB]),
        ([Row("web", "running", 10)], []),
        ([Row("web", "stopped", None)], [WEB]),
        ([Row("web", "unknown", None)], [WEB]),
        ([Row("web", "unknown", None)], []),
        ([Row("web", "unknown", None, remote=True)], [AGENT]),
        ([Row("web", "unknown", None, remote=True)], []),
        ([Row("web", "running", 10, ready=True)], [replace(WEB, frozen=True)]),
        ([Row("web", "stopping", 10)], []),
        ([], [WEB]),
    ],
)
def test_a_status_that_is_not_so_is_found(rows, seen):
    true = [Row("web", "running", 10), Row("db", "stopped", None)]
    assert not list(invariants.untruths(true, SOUND))
    assert "web" in next(invariants.untruths(rows, seen))


def test_a_remote_unknown_passes_only_in_a_stack_whose_down_said_so():
    rows = [Row("web", "unknown", None, remote=True)]
    assert not list(invariants.untruths(rows, [], "web may still run"))
    assert list(invariants.untruths(rows, [], "db may still run"))
    assert list(invariants.untruths(rows, [AGENT], "web may still run"))


def test_a_frozen_keeper_is_given_more_time_only_if_its_agent_is_frozen_too():
    keeper, agent = Sighting(5, Side.LOCAL, Role.KEEPER, frozen=True), replace(AGENT, frozen=True)
    assert invariants.frozen_daemons([AGENT, keeper]) == {keeper: 2}
    assert invariants.frozen_daemons([agent, keeper]) == {agent: 8, keeper: 10}


def test_a_private_file_that_git_would_stage_is_found(tmp_path):
    git(tmp_path, "init")
    (tmp_path / ".runeya").mkdir()
    for name in ("services.json", ".encryption.key"):
        (tmp_path / ".runeya" / name).touch()
    [found] = invariants.private_among(git(tmp_path, "add", "--all", "--dry-run"))
    assert ".encryption.key" in found


@pytest.mark.parametrize(
    ("check", "name", "sound", "broken"),
    [
        (invariants.secrets_on, ".a.tmp", b"********", f"x{SECRET_PREFIX}1".encode()),
        (invariants.unreadable_on, "a.json", b"[" + GARBAGE, b"["),
        (invariants.unreadable_on, "a.json", b"[]", b""),
        (invariants.unreadable_on, "a.jsonl", GARBAGE + b"\n{}\n", GARBAGE + b'\n{"a\n{}\n'),
    ],
)
def test_a_secret_or_an_unreadable_file_is_found(tmp_path, check, name, sound, broken):
    (path := tmp_path / ".hidden" / name).parent.mkdir()
    path.write_bytes(sound)
    assert not list(check([tmp_path]))
    path.write_bytes(broken)
    assert str(path) in next(check([tmp_path]))


def test_a_traceback_in_a_daemons_log_is_found(tmp_path):
    (log := tmp_path / "agent.log").write_text("WARNING The keeper died\n")
    assert not list(invariants.tracebacks_in([log]))
    log.write_bytes(subprocess.run([sys.executable, "-Sc", "1/0"], capture_output=True).stderr)
    assert "ZeroDivisionError" in next(invariants.tracebacks_in([log]))


@pytest.mark.parametrize(
    ("code", "stderr", "problem"),
    [
        (None, "", "hung"),
        (1, "Traceback (most recent call last):", "crashed"),
        (-11, "", "crashed"),
        (1, "", "without a word"),
        (0, f"{SECRET_PREFIX}1", "secret"),
    ],
)
def test_a_command_may_fail_only_in_time_and_in_words(code, stderr, problem):
    failed = Result(Command(("up",)), 1, "", "error: No space left on device.")
    assert not list(invariants.misbehaviour(failed))
    assert problem in next(invariants.misbehaviour(replace(failed, code=code, stderr=stderr)))


def test_a_leak_of_a_hundred_bytes_a_restart_or_of_descriptors_is_found():
    def weights(kibibytes, descriptors, stages=10):
        return [
            Sample(n * 1000, "agent", 30_000 + n * kibibytes, 9 + n * descriptors)
            for n in range(stages)
        ]

    assert not list(growth(weights(20, 0)))
    assert "grew" in next(growth(weights(100, 0)))
    assert "descriptors" in next(growth(weights(0, 1)))
    assert "did not last" in next(growth(weights(0, 0, stages=4)))
