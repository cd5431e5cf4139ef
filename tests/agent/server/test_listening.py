import socket

import pytest

from runeya.agent.server.listening import Listen
from runeya.core.errors import BadRequest, RuneyaError


def test_an_address_is_a_host_and_perhaps_a_port():
    assert Listen.parse("[::1]:80") == ("::1", 80)
    assert Listen.parse("localhost") == ("localhost", 9546)
    for text in ("9546", ":9546", "host:port", "host:70000", "https://host:1", ""):
        with pytest.raises(BadRequest, match="HOST:PORT"):
            Listen.parse(text)


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        listen = Listen(*holder.getsockname())
        with pytest.raises(RuneyaError, match=f"{listen.port}: the port is taken"):
            listen.bind()
