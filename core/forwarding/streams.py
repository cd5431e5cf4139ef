"""Many streams of frames over one channel. It knows nothing of sockets."""

import asyncio
import struct
from collections import deque
from collections.abc import Callable
from enum import IntEnum
from itertools import count
from typing import Any

from ..concurrency import race
from ..errors import BadRequest
from ..protocol.channel import Channel, ChannelClosed
from ..protocol.wire import Wire

NUMBER = struct.Struct(">I")
_HEADER = struct.Struct(">BI")  # the kind of frame, and its stream
_BEAT_SECONDS = 5.0
_MISSED_BEATS = 6


class Frame(IntEnum):
    OPEN = 1  # with a port
    DATA = 2
    CREDIT = 3  # with the number of bytes that were passed on
    EOF = 4  # no more data in this direction
    CLOSE = 5
    RESET = 6
    BEAT = 7


_LAST = (Frame.CLOSE, Frame.RESET)
Payload = bytes | memoryview
Sink = Callable[[int, Payload], None]


class Stream:
    def __init__(self, streams: "Streams", number: int) -> None:
        self._early: list[tuple[int, Payload]] = []
        self.sink: Sink = lambda kind, payload: self._early.append((kind, payload))
        self._streams = streams
        self._number = number

    def attach(self, sink: Sink) -> None:
        """`sink` gets each frame of the peer's, beginning with those that came before it."""
        self.sink = sink
        for kind, payload in self._early:
            sink(kind, payload)
        self._early.clear()

    def send(self, kind: int, payload: Payload = b"") -> None:
        """Does nothing once either side has closed or reset the stream."""
        if self._number in self._streams.open_streams:
            self._streams.send(_HEADER.pack(kind, self._number) + payload)
            if kind in _LAST:
                del self._streams.open_streams[self._number]


class Streams:
    """Credit bounds what each stream has in flight, so one slow reader holds up no other."""

    def __init__(
        self,
        channel: Channel,
        on_open: Callable[[Stream, int], None],
        on_message: Callable[[dict[str, Any]], None],
        *,
        dialed: bool,
    ) -> None:
        self.open_streams: dict[int, Stream] = {}
        self._channel = channel
        self._on_open = on_open
        self._on_message = on_message
        self._numbers = count(1 if dialed else 2, 2)
        self._outbox: deque[bytes | Wire] = deque()
        self._filled = asyncio.Event()
        self._silence = 0
        self._is_over = False

    def open(self, port: int) -> Stream | None:
        """None once the channel is lost, since nobody would ever reset that stream."""
        if self._is_over:
            return None
        number = next(self._numbers) % 2**32
        stream = self.open_streams[number] = Stream(self, number)
        stream.send(Frame.OPEN, NUMBER.pack(port))
        return stream

    def send(self, message: bytes | Wire) -> None:
        self._outbox.append(message)
        self._filled.set()

    async def run(self) -> None:
        """Until the channel is lost, which resets every stream."""
        try:
            await race(self._speak(), self._hear(), self._beat())
        finally:
            self._is_over = True
            while self.open_streams:
                self.open_streams.popitem()[1].sink(Frame.RESET, b"")

    async def _speak(self) -> None:
        while await self._filled.wait():
            while self._outbox:
                await self._channel.send(self._outbox.popleft())
            self._filled.clear()

    async def _hear(self) -> None:
        while True:
            message = await self._channel.receive_any()
            self._silence = 0
            if isinstance(message, dict):
                self._on_message(message)
                continue
            try:
                self._take(message)
            except struct.error:
                raise BadRequest("A forwarded frame is malformed.") from None

    def _take(self, message: bytes) -> None:
        kind, number = _HEADER.unpack_from(message)
        payload = memoryview(message)[_HEADER.size :]
        if stream := self.open_streams.get(number):
            if kind in _LAST:
                del self.open_streams[number]
            stream.sink(kind, payload)
        elif kind == Frame.OPEN:
            stream = self.open_streams[number] = Stream(self, number)
            self._on_open(stream, *NUMBER.unpack(payload))

    async def _beat(self) -> None:
        """A link that is cut says nothing, and clients must not wait on it for ever."""
        while self._silence < _MISSED_BEATS:
            await asyncio.sleep(_BEAT_SECONDS)
            self._silence += 1
            self.send(_HEADER.pack(Frame.BEAT, 0))
        raise ChannelClosed


def splice(one: Stream, other: Stream) -> None:
    """Joins two agents' streams. Credit passes through, so nothing piles up in between."""
    one.attach(other.send)
    other.attach(one.send)
