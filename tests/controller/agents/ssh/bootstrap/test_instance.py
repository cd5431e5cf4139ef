import socket

from runeya.controller.agents.ssh.bootstrap.instance import free_port
from support import programs


def test_a_new_agent_takes_neither_a_busy_port_nor_that_of_a_stopped_agent(tmp_path):
    port = programs.free_port()
    with socket.create_server(("127.0.0.1", port)):
        assert free_port(tmp_path, port) > port
    (tmp_path / str(port)).mkdir()
    (tmp_path / str(port) / "release").symlink_to("somewhere")
    assert free_port(tmp_path, port) > port
