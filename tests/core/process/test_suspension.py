import signal
import subprocess

from runeya.core.process import suspension
from runeya.core.process.suspension import SuspensionWatchdog, is_suspended, read_answer
from support.waiting import until


def test_only_a_process_that_stays_suspended_is_killed():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as daemon:
        watchdog = SuspensionWatchdog(2)
        for number in (signal.SIGSTOP, signal.SIGCONT, signal.SIGSTOP):
            daemon.send_signal(number)
            until(lambda number=number: is_suspended(daemon.pid) == (number == signal.SIGSTOP))
            watchdog.look(daemon.pid)
        assert is_suspended(daemon.pid)
        watchdog.look(daemon.pid)
        assert daemon.wait(60) == -signal.SIGKILL


def test_a_daemon_that_is_suspended_as_it_starts_is_woken(monkeypatch):
    monkeypatch.setattr(suspension, "LOOK_SECONDS", 0.01)
    argv = ["sh", "-c", "kill -STOP $$; echo ready"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, start_new_session=True) as daemon:
        assert read_answer(daemon.stdout, daemon.pid) == b"ready\n"
