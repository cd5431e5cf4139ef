import pytest

from runeya.cli.client import operations
from runeya.cli.client.connection import Client
from runeya.cli.views.screen import Screen
from runeya.core.errors import Conflict, Unreachable
from runeya.core.paths import DataDir
from support.hosts import new_agent, remote_agent  # noqa: F401
from support.sample_services import idle


def test_a_down_that_was_overtaken_still_names_what_may_run_elsewhere(
    checkout,
    remote_agent,  # noqa: F811
    monkeypatch,
):
    def overtaken(*_):
        raise Conflict("db was started again by another command.")

    checkout.services(idle("db", agentId="far"))
    checkout.up()
    remote_agent.power_off()
    monkeypatch.setattr(operations, "stop_services", overtaken)
    with pytest.raises(Unreachable, match=r"db \(far\)"):
        operations.take_down(Client(DataDir(checkout.data)), Screen())
    assert not checkout.runtime.is_live()
