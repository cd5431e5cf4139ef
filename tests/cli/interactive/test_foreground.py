import os
import select
import signal
import subprocess
from contextlib import suppress

import psutil

from support.checkout import RUNEYA
from support.programs import is_alive, require
from support.sample_services import gated, idle, lingering, pids, shell
from support.waiting import until


def come_up(checkout, *names):
    up = checkout.spawn("up", *names)
    until(lambda: "The stack is up" in up.err.read_text(), what=up.err.read_text)
    return up


def test_ctrl_c_stops_gracefully_with_last_words_and_a_second_kills(checkout):
    checkout.services(lingering("stuck"))
    up = come_up(checkout)
    up.send_signal(signal.SIGINT)
    until(lambda: "last words" in up.out.read_text())
    assert up.poll() is None
    up.send_signal(signal.SIGINT)
    assert up.wait(60) == 0
    assert checkout.processes() == []
    out, err = up.out.read_bytes(), up.err.read_bytes()
    assert b"#token=" in err
    assert b"armed" in out
    assert b"Stopping" not in out
    assert not {*b"\x1b\r"} & {*out, *err}


def test_it_stops_just_what_it_started_and_ends_when_the_stack_goes_down(checkout):
    checkout.services(idle("db"), idle("api", "db"), shell("late", "echo hello; exec sleep 900"))
    checkout.up("db")
    up = come_up(checkout, "api")
    before = pids(checkout)
    (checkout.data / "run" / "applied.json").unlink()  # as `git clean` would
    up.send_signal(signal.SIGTERM)
    assert up.wait(60) == 0
    assert (is_alive(before["db"]), is_alive(before["api"])) == (True, False)
    assert "runs on" in up.err.read_text()

    checkout.run("service", "set", "late", "autostart=false")
    up = come_up(checkout)
    checkout.kill("controller")
    until(checkout.runtime.controller.holder)  # revived by the command that follows the logs
    checkout.run("start", "late")
    until(lambda: "hello" in up.out.read_text())
    checkout.run("down")
    assert up.wait(60) == 0
    assert "taken down" in up.err.read_text()
    assert checkout.processes() == []


def test_a_closed_pipe_takes_the_stack_down(checkout):
    checkout.services(shell("talker", "while echo hello; do sleep 0.05; done"))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([RUNEYA, "up"], cwd=checkout.root, env=checkout.env, **pipes) as up:
        assert up.stdout.readline()
        up.stdout.close()
        said = up.stderr.read()
    assert (up.returncode, b"Traceback" in said, b"Exception" in said) == (0, False, False)
    assert checkout.processes() == []


def test_a_terminal_shows_who_waits_for_what_in_colour_and_its_hang_up_stops_all(checkout):
    checkout.services(gated("db"), idle("api", "db"))
    ours, theirs = os.openpty()
    up = subprocess.Popen(
        [require("setsid"), "--ctty", RUNEYA, "up"],
        cwd=checkout.root,
        env=checkout.env | {"TERM": "xterm"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    )
    os.close(theirs)
    shown = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return text in shown

    try:
        until(lambda: shows(b"waiting for db to be ready"))
        (checkout.root / "open").touch()
        until(lambda: shows(b"The stack is up"))
    finally:
        os.close(ours)
        with suppress(subprocess.TimeoutExpired):
            up.wait(60)
        up.kill()
    assert b"\x1b[32mready" in shown
    assert b"\x1b[2A\x1b[J" in shown  # the table is drawn over itself
    assert checkout.processes() == []


def test_two_ctrl_cs_in_quick_succession_kill(checkout):
    checkout.services(lingering("stuck"))
    up = come_up(checkout)
    controller = checkout.runtime.controller.holder().pid
    os.kill(controller, signal.SIGSTOP)  # so that the second comes before the stop has begun
    try:
        up.send_signal(signal.SIGINT)
        until(psutil.Process(up.pid).net_connections)
        up.send_signal(signal.SIGINT)
    finally:
        with suppress(ProcessLookupError):  # on a slow machine, `up` has replaced it
            os.kill(controller, signal.SIGCONT)
    assert up.wait(60) == 0
    assert checkout.processes() == []
