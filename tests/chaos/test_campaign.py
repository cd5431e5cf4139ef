import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

from chaos.script import Fault, Harm, rounds
from support.programs import require


def test_the_seed_alone_fixes_the_steps():
    first, again, other = (list(islice(rounds(seed), 50)) for seed in (1, 1, 2))
    assert first == again != other
    assert {step.harm for steps in first for step in steps if isinstance(step, Fault)} == set(Harm)


@pytest.fixture
def chaos(tmp_path):
    for program in ("git", "ip", "nft", "unshare"):
        require(program, "/usr/sbin", "/sbin")
    if os.geteuid() or subprocess.run(["unshare", "-mnpf", "--mount-proc", "true"]).returncode:
        pytest.skip("needs root, to make namespaces")

    def run(*args):
        argv, env = [sys.executable, "-m", "chaos", *args], os.environ | {"TMPDIR": str(tmp_path)}
        root = Path(__file__).parents[2]
        done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.timeout(900)
def test_every_invariant_holds_through_a_short_campaign(chaos):
    patient = ("--slack", "90")  # a loaded machine keeps no times
    assert "faults in all" in chaos("--seed", "35", "--faults", "15", "--stacks", "1", *patient)
