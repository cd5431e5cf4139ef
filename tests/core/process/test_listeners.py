import os
import socket
import sys
from contextlib import ExitStack

import pytest

from runeya.core.process.listeners import answering, listeners, listening_sockets, still_listens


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


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_the_quick_list_has_every_listening_socket_and_no_connection():
    with ExitStack() as stack:
        # The kernel's answer for this many comes in several parts.
        kinds = [("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)] * 100
        servers = [
            stack.enter_context(socket.create_server((host, 0), family=family))
            for host, family in kinds
        ]
        client = stack.enter_context(socket.create_connection(servers[0].getsockname()))
        inodes = {os.fstat(each.fileno()).st_ino for each in servers}
        assert inodes <= listening_sockets()
        assert os.fstat(client.fileno()).st_ino not in listening_sockets()
    assert not inodes & listening_sockets()
