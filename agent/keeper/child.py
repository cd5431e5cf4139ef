"""One child, and the output that it wrote but the agent has not yet stored."""

import os
import time
from collections import deque
from heapq import merge

from . import protocol
from .spawning import widen_pipe

READ_BYTES = 256 * 1024
# Past this much unstored output we stop reading, and the service waits in `write`. It is well
# above the 1 MiB that the agent may hold back while it waits for the end of a line.
HELD_BYTES = 4 * 2**20
_DEFAULT_PIPE_BYTES = 64 * 1024

Piece = tuple[int, int, int, bytes]  # epoch microseconds, stream, offset, data


class Output:
    def __init__(self, stream: int, descriptor: int) -> None:
        self.stream = stream
        self.descriptor: int | None = descriptor
        self.held: deque[Piece] = deque()
        self._stored = 0
        self._end = 0
        self._widened = False

    @property
    def full(self) -> bool:
        return self._end - self._stored >= HELD_BYTES

    def read(self) -> Piece | None:
        """Raises EOFError at the end; None means nothing for now."""
        assert self.descriptor is not None
        try:
            data = os.read(self.descriptor, READ_BYTES)
        except BlockingIOError:
            return None
        except OSError:  # how a terminal says that its last user is gone
            raise EOFError from None
        if not data:
            raise EOFError
        if len(data) >= _DEFAULT_PIPE_BYTES and not self._widened:
            self._widened = True
            widen_pipe(self.descriptor)
        piece = (time.time_ns() // 1000, self.stream, self._end, data)
        self._end += len(data)
        self.held.append(piece)
        return piece

    def acknowledge(self, offset: int) -> None:
        self._stored = max(self._stored, offset)
        while self.held and self.held[0][2] < self._stored:
            ts, stream, start, data = self.held.popleft()
            if rest := data[self._stored - start :]:
                self.held.appendleft((ts, stream, self._stored, rest))


class Child:
    def __init__(self, run: int, pid: int, stdin: int, outputs: list[int]) -> None:
        self.run = run
        self.pid = pid
        self.stdin: int | None = stdin
        self.input = bytearray()
        self.outputs = [Output(stream, descriptor) for stream, descriptor in enumerate(outputs)]
        self.code: int | None = None
        self.exited_at: float | None = None
        self.unsent: deque[Piece | None] = deque()  # None stands for "closed"

    def describe(self) -> dict[str, object]:
        return {"run": self.run, "pid": self.pid, "code": self.code, "at": self.exited_at}

    def rewind(self) -> None:
        """Offer all that is held to a new agent, in the order in which it was read."""
        self.unsent = deque(merge(*(output.held for output in self.outputs)))

    def next_frame(self) -> tuple[bytes, ...]:
        """Give it in parts, so that a flood is not copied once more."""
        piece = self.unsent.popleft()
        if piece is None:
            return (protocol.message("closed", run=self.run),)
        ts, stream, offset, data = piece
        header = protocol.OUTPUT_HEADER.pack(self.run, stream, offset, ts)
        return protocol.HEADER.pack(protocol.OUTPUT, len(header) + len(data)) + header, data
