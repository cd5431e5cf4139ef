import json
import os
import pty
import shutil
import socket
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from support import checkout as checkouts
from support.programs import free_port, is_alive, require
from support.sshd import fingerprint, new_sshd, ssh_agent, user
from support.waiting import until

__all__ = ["new_sshd", "user"]

ROOT = Path(__file__).parents[3]
SLEEPER = {"name": "job", "command": "sleep 600", "agentId": "big", "readyAfterMs": 0}

pytestmark = pytest.mark.timeout(600)


@pytest.fixture
def host(new_sshd):
    """Has the libraries already."""
    sshd = new_sshd()
    sshd.give_python()
    sshd.stock_libraries()
    return sshd


def install(checkout, sshd, *args, **options):
    if not checkout.data.exists():
        checkout.services()
    return checkout.run("agent", "install", sshd.address, "--name", "big", *args, **options)


def record(checkout):
    agents = json.loads((checkout.data / "agents.json").read_text())
    found = next(each for each in agents if each["name"] == "big")
    return {key: value for key, value in found.items() if key != "lastSeenAt"}


def is_reachable(checkout):
    return next(row for row in checkout.json("agent", "list") if row["name"] == "big")["reachable"]


def start_job(checkout):
    checkout.services(SLEEPER)
    checkout.up()
    return checkout.row("job")["pid"]


def assert_still_runs(checkout, pid):
    checkout.until_row("job", status="running", pid=pid)
    assert is_alive(pid)


def releases(sshd):
    return sorted(path.name for path in (sshd.ours / "releases").iterdir())


def install_from_a_wheel(folder):
    """Returns the venv's site-packages. It borrows the libraries of this one, but not our code."""
    source, venv = folder / "source", folder / "venv"
    for part in ("core", "parsers", "agent", "controller", "cli", ".runeya.example"):
        shutil.copytree(ROOT / part, source / part, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True)
    shutil.rmtree(source)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile"]
    subprocess.run([*pip, "--no-deps", *folder.glob("*.whl")], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return packages


def test_a_bare_host_with_a_talkative_fish_gets_an_agent_that_runs_services(
    user, new_sshd, checkout
):
    sshd = new_sshd(known=False, shell=require("fish"))
    system = Path("/usr/bin/python{}.{}".format(*sys.version_info))  # another would need an index
    sshd.give_python(system if system.exists() else sys.executable)
    (sshd.home / ".config/fish").mkdir(parents=True)
    (sshd.home / ".config/fish/config.fish").write_text("echo Welcome; printf '{no newline' >&2")
    (sshd.home / "shop").mkdir()
    port, key = free_port(), fingerprint(sshd.host_key)
    with ssh_agent(user.home / "agent", user.key) as checkout.env["SSH_AUTH_SOCK"]:
        user.key.unlink()
        done = install(checkout, sshd, "--port", port, "--host-key", key, "--workdir", "~/shop")
        assert record(checkout)["url"] == f"ssh://{sshd.address}/{port}"
        parser = {"id": "loud", "name": "loud", "version": 1, "code": "raw => raw.toUpperCase()"}
        checkout.state("settings.json", {"logParsers": [parser]})
        command = 'echo "in $PWD with <$PYTHONPATH>"; exec sleep 600'
        checkout.services({**SLEEPER, "command": command, "shell": True, "parserIds": ["loud"]})
        checkout.up()
        parsed = f"in {sshd.home}/shop with <>".upper()
        until(
            lambda: any(
                parsed in log.read_text()
                for log in sshd.ours.glob("agents/*/state/stacks/**/*.log")
            )
        )

        sockets = [each for process in sshd.processes() for each in process.net_connections()]
        assert {tuple(s.laddr) for s in sockets if s.status == "LISTEN"} == {("127.0.0.1", port)}
        passphrase = (
            StateStore(DataDir(checkout.data)).keyring().open(record(checkout)["passphrase"])
        )
        seen = [done.stdout, done.stderr]
        for process in sshd.processes():
            with suppress(psutil.NoSuchProcess):
                seen += [*process.cmdline(), *process.environ().values()]
        assert len(passphrase) >= 16 and not any(passphrase in text for text in seen)
        grep = subprocess.run(["grep", "-rlFf-", sshd.folder], input=passphrase.encode())
        assert grep.returncode == 1
        checkout.run("down")

    subprocess.run([sshd.ours / f"agents/{port}/agent", "stop"], check=True, env=sshd.env)
    until(lambda: not sshd.processes(), what=sshd.processes)


def test_upgrades_from_a_wheel_keep_services_and_a_failed_one_goes_back(
    host, checkout, tmp_path, monkeypatch
):
    packages = install_from_a_wheel(tmp_path)
    monkeypatch.setattr(checkouts, "RUNEYA", str(tmp_path / "venv/bin/runeya"))
    served = packages / "runeya/agent/served.py"
    code, port = served.read_text(), free_port()
    install(checkout, host, "--port", port)
    pid, pairing, (keepers,) = start_job(checkout), record(checkout), releases(host)
    assert "is up to date" in install(checkout, host).stdout

    served.write_text(f"{code}\n# second\n")
    assert "0 of its" in install(checkout, host).stderr
    second = (host.ours / f"agents/{port}/release").resolve()
    assert releases(host) == sorted([keepers, second.name])

    served.write_text("# It loads, and exits without listening.")
    assert "The agent from before runs again" in install(checkout, host, code=1).stderr
    assert (host.ours / f"agents/{port}/release").resolve() == second
    assert_still_runs(checkout, pid)

    served.write_text(f"{code}\n# third\n")
    install(checkout, host)
    third = (host.ours / f"agents/{port}/release").resolve()
    assert releases(host) == sorted([keepers, third.name])
    agents = [p for p in host.processes() if "runeya.agent.served" in p.cmdline()]
    assert [p.cmdline()[0] for p in agents] == [f"{third}/bin/python"]
    assert_still_runs(checkout, pid)
    assert record(checkout) == pairing


def test_a_systemd_unit_can_be_removed_and_added_with_services_kept(host, checkout):
    stand_in = ROOT / "tests/controller/agents/ssh/stand_in_systemctl.py"
    host.give_program("systemctl", f'#!/bin/sh\nexec {sys.executable} -IS {stand_in} "$@"\n')
    host.give_program("loginctl", '#!/bin/sh\necho loginctl "$@" >> ~/calls\n')
    port = free_port()
    unit = host.home / f".config/systemd/user/runeya-agent-{port}.service"
    install(checkout, host, "--port", port, "--systemd")
    calls = (host.home / "calls").read_text()
    assert f"systemctl enable {unit.name}" in calls and "enable-linger" in calls
    pid = start_job(checkout)

    install(checkout, host, "--no-systemd")
    assert not unit.exists() and not is_alive(int((host.home / "main.pid").read_text()))
    install(checkout, host, "--systemd")
    launcher = int((host.home / "main.pid").read_text())
    assert [p.pid for p in host.processes() if "runeya.agent.server.launcher" in p.cmdline()] == [
        launcher
    ]
    assert_still_runs(checkout, pid)


def test_another_checkouts_agent_is_taken_over_only_on_request(host, new_checkout):
    first, second, port = new_checkout("first"), new_checkout("second"), free_port()
    install(first, host, "--port", port)
    assert "--new-passphrase" in install(second, host, "--port", port, code=2).stderr
    install(second, host, "--port", port, "--new-passphrase")
    assert "--new-passphrase" in install(first, host, code=1).stderr
    assert is_reachable(second)
    elsewhere = second.run("agent", "install", "127.0.0.1:1", "--name", "big", code=2)
    assert "another address" in elsewhere.stderr


def test_a_first_installation_that_fails_leaves_no_agent_and_no_pairing(host, checkout):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = install(checkout, host, "--port", taken.getsockname()[1], code=1)
    assert "choose another with --port" in done.stderr
    assert not list((host.ours / "agents").iterdir())
    assert not (checkout.data / "agents.json").exists()
    until(lambda: not host.processes(), what=host.processes)


def test_an_unknown_host_is_asked_about_on_a_terminal_and_refused_without(user, new_sshd, checkout):
    sshd = new_sshd("AllowTcpForwarding no", known=False)
    sshd.give_python()
    assert fingerprint(sshd.host_key) in install(checkout, sshd, code=1).stderr
    assert "not a known" in install(checkout, sshd, "--host-key", "SHA256:other", code=1).stderr
    assert not user.known_hosts.exists()

    ours, theirs = pty.openpty()
    argv = [checkouts.RUNEYA, "agent", "install", sshd.address]
    screen = b""
    with subprocess.Popen(argv, cwd=checkout.root, env=checkout.env, stdin=theirs, stderr=theirs):
        os.close(theirs)
        os.write(ours, b"yes\n")
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                screen += piece
    os.close(ours)
    assert b"Trust it?" in screen and sshd.key_name in user.known_hosts.read_text()
    assert b"AllowTcpForwarding" in screen and not list((sshd.ours / "libraries").iterdir())
