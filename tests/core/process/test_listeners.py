import os
import socket

import pytest

from runeya.core.process.listeners import answering, listeners, still_listens


@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize(
    ("host", "reached", "missed"),
    [("127.0.0.1", "127.0.0.1", "::1"), ("::1", "::1", "127.0.0.1"), ("", "127.0.0.2", "::1")],
)
def test_a_listener_is_found_by_the_address_that_reaches_it(
    monkeypatch, portable, host, reached, missed
):
    if portable:
        monkeypatch.setattr("runeya.core.process.listeners._LINUX", False)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, 0), family=family) as server:
        port = server.getsockname()[1]
        own = [each for each in listeners([os.getpid()]) if each.pid]
        (found,) = answering(own, reached, port)
        assert found.pid == os.getpid() and still_listens(found)
        assert not answering(own, missed, port)
        assert not any(each.pid for each in listeners([]))
    assert not still_listens(found)
