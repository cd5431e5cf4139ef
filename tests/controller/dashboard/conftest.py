import os

import pytest

from support.ai_stand_in import StandIn
from support.browser import Dashboard, chromium, firefox


@pytest.fixture(scope="module")
def browser(pytestconfig):
    with firefox() if pytestconfig.getoption("--firefox") else chromium() as launched:
        yield launched


@pytest.fixture
def new_dashboard(browser, checkout):
    """Fails the test on any script error or violation of the content security policy."""
    made = []

    def make(**options):
        made.append(Dashboard(browser, checkout, **options))
        return made[-1]

    yield make
    for each in made:
        each.context.close()
    assert not [fault for each in made for fault in each.faults]


@pytest.fixture
def dashboard(new_dashboard):
    return new_dashboard()


@pytest.fixture
def ai(checkout, tmp_path):
    stand_in = StandIn(tmp_path / "ai")
    checkout.env |= stand_in.env
    return stand_in


@pytest.fixture
def talker(checkout):
    """Makes a service that prints whatever the test hands to its `say`."""
    descriptors = []

    class Talker(dict):
        def say(self, *lines):
            os.write(self.pipe, "".join(f"{line}\n" for line in lines).encode())

    def make(name, **fields):
        os.mkfifo(checkout.root / f"{name}.pipe")
        service = Talker(name=name, command=f"cat {name}.pipe", readyAfterMs=0, **fields)
        service.pipe = os.open(checkout.root / f"{name}.pipe", os.O_RDWR)
        descriptors.append(service.pipe)
        return service

    yield make
    for descriptor in descriptors:
        os.close(descriptor)
