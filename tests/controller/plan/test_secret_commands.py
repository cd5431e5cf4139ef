"""Secrets that come from a command."""

import os

import pytest

from runeya.controller.plan.secret_commands import SecretCommand, run_commands
from support.programs import is_alive
from support.waiting import until

VALUE = "from-the-vault-9f2c"


def test_it_runs_once_at_a_start_and_is_masked_and_never_stored(checkout, private_home):
    (vault := checkout.root.parent / "vault").write_text(f"{VALUE}\n")
    runs = checkout.root / "runs"
    shows = 'echo "got $KEY ${#URL}"; exec sleep 600'
    common = {"command": shows, "shell": True, "env": {"URL": "x{{KEY}}"}, "readyAfterMs": 0}
    shortcuts = [{"label": "size", "command": "sh -c 'echo size ${#KEY}'"}]
    checkout.services({"name": "a", **common, "shortcuts": shortcuts}, {"name": "b", **common})
    checkout.run("env", "set", "KEY", "--command", 'echo >> runs; cat "$VAULT"')
    checkout.env["VAULT"] = str(vault)
    checkout.run("check")
    assert "********" in checkout.run("env", "show", "a").stdout and not runs.exists()

    checkout.up()
    pid = checkout.row("a")["pid"]
    checkout.kill("controller")
    checkout.up()
    assert runs.read_text() == "\n"
    assert (row := checkout.row("a"))["pid"] == pid and not row["outdated"]
    assert checkout.run("exec", "a", "--", "printenv", "KEY").stdout == f"{VALUE}\n"
    assert f"size {len(VALUE)}" in checkout.run("shortcut", "a", "size").stdout

    vault.unlink()
    failed = checkout.run("restart", "a", code=1)
    assert "secret KEY exited with code 1" in failed.stderr and "No such file" in failed.stderr
    assert is_alive(pid)
    vault.write_text("a-newer-value")
    checkout.run("restart", "a")
    until(lambda: "got ******** 14" in checkout.output())
    checkout.run("down")
    assert checkout.output().count(f"got ******** {len(VALUE) + 1}") == 2
    files = [path for top in (checkout.root, private_home) for path in top.rglob("*")]
    assert not [path for path in files if path.is_file() and VALUE.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("true", "printed no UTF-8 text"),
        ("yes", "over 128 KiB"),
        ("echo half-a-secret; echo half-a-secret is bad >&2; exit 3", "code 3: ******** is bad"),
        ("no-such-program", "not found"),
    ],
)
async def test_a_failing_command_gets_its_cause(tmp_path, command, cause):
    secret = SecretCommand("KEY", command, 60_000)
    assert cause in str((await run_commands([secret], dict(os.environ), tmp_path))[secret])


async def test_a_command_that_hangs_is_given_up(tmp_path):
    secret = SecretCommand("KEY", "sleep 600", 200)
    assert "took over 0.2 s" in str((await run_commands([secret], {}, tmp_path))[secret])
