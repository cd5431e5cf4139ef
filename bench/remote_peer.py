"""The server at the far end of a forwarded port. A client's first byte says what it wants."""

import socket
import socketserver

PORT = 7000
BULK_BYTES = 512 * 2**20
ECHO, DOWNLOAD, UPLOAD = b"e", b"d", b"u"


def pour(connection: socket.socket) -> None:
    block = bytes(2**20)
    for _ in range(BULK_BYTES // len(block)):
        connection.sendall(block)
    connection.shutdown(socket.SHUT_WR)


def drain(connection: socket.socket) -> int:
    total, buffer = 0, bytearray(2**20)
    while count := connection.recv_into(buffer):
        total += count
    return total


class _Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        connection: socket.socket = self.request
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        request = connection.recv(1)
        if request == DOWNLOAD:
            pour(connection)
        elif request == UPLOAD:
            connection.sendall(b"%d" % drain(connection))
        while request == ECHO:
            connection.sendall(request)
            request = connection.recv(1)


if __name__ == "__main__":
    socketserver.TCPServer.allow_reuse_address = True
    socketserver.TCPServer(("127.0.0.1", PORT), _Handler).serve_forever()
