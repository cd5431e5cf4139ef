import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.checkout import Checkout  # noqa: E402
from support.programs import WORKER  # noqa: E402
from support.proxy import end_proxy, own_loopback_address  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="A skipped test fails.")
    parser.addoption("--firefox", action="store_true", help="Open the dashboard in Firefox.")


def pytest_xdist_auto_num_workers():
    """Tests spend about half of their time waiting for daemons."""
    return min(2 * (os.cpu_count() or 1), 12)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in this run: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def private_home(monkeypatch):
    """No test sees the developer's keys, stacks or terminal settings."""
    home = Path(tempfile.mkdtemp(prefix="runeya-test-", dir="/tmp"))  # short, for sockets
    for name in list(os.environ):
        if name.startswith("RUNEYA_") or name in ("NO_COLOR", "FORCE_COLOR", "PYTHONUNBUFFERED"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("RUNEYA_RUNTIME_DIR", str(home / "run"))
    monkeypatch.setenv("RUNEYA_PROXY_ADDRESS", own_loopback_address())
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:1")  # no test reaches Hugging Face
    monkeypatch.setenv("HF_HOME", str(home / "huggingface"))
    # Or another worker's controller could take the port of one that a test has killed.
    monkeypatch.setenv("RUNEYA_FIRST_PORT", str(7001 + 50 * WORKER))
    yield home
    complaints = end_proxy(home / "run")
    shutil.rmtree(home, ignore_errors=True)
    assert not complaints, complaints


@pytest.fixture
def new_checkout(tmp_path):
    """Makes checkouts, and fails the test if taking them down leaves a process or a traceback."""
    made = []

    def make(name="checkout"):
        made.append(Checkout(tmp_path / name))
        return made[-1]

    yield make
    complaints = [complaint for checkout in made for complaint in checkout.close()]
    assert not complaints, "\n".join(complaints)


@pytest.fixture
def checkout(new_checkout):
    return new_checkout()
