import subprocess

import pytest

from runeya.controller.agents.ssh.bootstrap import systemd
from runeya.controller.agents.ssh.bootstrap.protocol import Failure
from support.programs import require


@pytest.fixture
def give_program(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin:/100% odd")

    def give(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    return give


def test_systemd_accepts_the_unit_even_with_odd_paths(give_program, tmp_path):
    analyze = require("systemd-analyze")
    give_program("systemctl", "")
    unit = systemd.Unit(9546)
    unit.start([give_program("100% my agent", ""), "serve"])
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    done = subprocess.run(
        [analyze, "--user", "verify", unit.path], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr
    assert "\nKillMode=process\n" in unit.path.read_text()


def test_a_refusal_by_systemctl_is_quoted(give_program):
    give_program("systemctl", '[ "$2" != enable ] || { echo Unit is masked; exit 1; }')
    with pytest.raises(Failure, match=r"enable runeya-agent-1\.service` failed.*\s+Unit is masked"):
        systemd.Unit(1).start(["/bin/true"])


@pytest.mark.parametrize(
    ("loginctl", "warns"), [("echo Linger=yes; exit 1", False), ("", False), ("exit 1", True)]
)
def test_the_user_is_warned_only_if_lingering_stays_off(give_program, loginctl, warns):
    give_program("loginctl", loginctl)
    assert ("sudo loginctl enable-linger" in (systemd.linger() or "")) == warns
