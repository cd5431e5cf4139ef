"""Services and clients for tests of forwarded ports."""

import socket

# Answers with its name, then all that it was sent. To "ask PORT" it relays another's answer.
SERVER = """
import os, socket, socketserver, sys

class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        said = self.rfile.read()
        if said.startswith(b"ask "):
            port = int(os.environ[said[4:].decode()])
            try:
                with socket.create_connection(("localhost", port)) as s:
                    s.shutdown(socket.SHUT_WR)
                    said = s.makefile("rb").read()
            except OSError:
                said = b"refused"
        elif said.startswith(b"env "):
            said = os.environ[said[4:].decode()].encode()
        self.wfile.write(sys.argv[1].encode() + b":" + said)

socketserver.ThreadingTCPServer.allow_reuse_address = True
socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def server(checkout, name, port, **fields):
    """The script is named by its whole path, since the tests' machines share their files."""
    command = checkout.script(checkout.root / "server.py", SERVER)
    return {"name": name, "command": f"{command} {name}", "ports": [port], **fields}


def ask(port, text="", host="127.0.0.1"):
    """The answer, or None if the connection is refused or reset."""
    try:
        with socket.create_connection((host, port), timeout=60) as client:
            client.sendall(text.encode())
            client.shutdown(socket.SHUT_WR)
            with client.makefile("rb") as answer:
                return answer.read().decode()
    except TimeoutError:
        raise
    except OSError:
        return None
