"""One TCP connection at the end of a stream, with back-pressure and half-close."""

import asyncio
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from .loopback import LOOPBACKS
from .streams import NUMBER, Frame, Payload, Stream

WINDOW = 2 * 2**20  # bytes in flight in each direction
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Connection(asyncio.Protocol):
    def __init__(self, open_stream: Callable[[], Stream | None]) -> None:
        """`open_stream` is called once the socket is connected. With None, it is reset."""
        self._open_stream = open_stream
        self._stream: Stream
        self._transport: asyncio.Transport
        self._credit = WINDOW
        self._owed = 0  # taken from the stream, and not credited yet
        self._congested = False
        self._read_all = self._wrote_all = self._attached = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if not (stream := self._open_stream()):
            self._reset()
            return
        with suppress(OSError):  # asyncio does this only for sockets that it made itself
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream, self._attached = stream, True
        stream.attach(self._take)

    def data_received(self, data: bytes) -> None:
        self._stream.send(Frame.DATA, data)
        self._credit -= len(data)
        if self._credit <= 0:
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        self._read_all = True
        self._stream.send(Frame.EOF)
        return not self._wrote_all

    def connection_lost(self, exc: Exception | None) -> None:
        if self._attached:
            self._stream.send(Frame.RESET if exc else Frame.CLOSE)

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False
        self._give_credit()

    @property
    def _socket(self) -> socket.socket:
        return self._transport.get_extra_info("socket")

    def _take(self, kind: int, payload: Payload) -> None:
        transport = self._transport
        if kind == Frame.RESET:
            self._reset()
        elif transport.is_closing():
            return
        elif kind == Frame.DATA and not self._wrote_all:
            self._owed += len(payload)
            transport.write(payload)
            self._give_credit()
        elif kind == Frame.CREDIT:
            self._credit += NUMBER.unpack(payload)[0]
            if self._credit > 0 and not self._read_all:
                transport.resume_reading()
        elif kind == Frame.CLOSE or (kind == Frame.EOF and self._read_all):
            transport.close()
        elif kind == Frame.EOF:
            self._wrote_all = True
            try:
                transport.write_eof()
            except OSError:
                self._reset()

    def _give_credit(self) -> None:
        if self._owed >= WINDOW // 4 and not self._congested:
            self._stream.send(Frame.CREDIT, NUMBER.pack(self._owed))
            self._owed = 0

    def _reset(self) -> None:
        """A plain close would pass a cut-off answer for a whole one."""
        if self._attached:
            self._stream.send(Frame.RESET)
        with suppress(OSError):
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
        self._transport.abort()


async def connect(stream: Stream, port: int) -> None:
    """Join the stream to a port of this machine's loopback, or else reset it."""
    loop = asyncio.get_running_loop()
    for _, host in LOOPBACKS:
        with suppress(OSError):
            await loop.create_connection(lambda: Connection(lambda: stream), host, port)
            return
    stream.send(Frame.RESET)
