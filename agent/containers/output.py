"""A container's output. The engine holds it, as the keeper holds a process's."""

import re
import struct
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from datetime import datetime

from aiodocker import Docker

from ...core.clock import epoch_us
from ..keeper.client import Piece
from .notes import Checkpoint

_HEADER = struct.Struct(">BxxxL")
_LONGEST_MESSAGE = 16 * 1024  # the engine cuts a longer line, and stamps each part
_TIME = re.compile(r"(.{19})(?:\.(\d{1,9}))?(.+)")
_SAVE_SECONDS = 1.0


def nanoseconds(stamp: str) -> int:
    """Read a time of the engine's. Its "never", in the year 1, gives 0."""
    if not (match := _TIME.fullmatch(stamp)):
        return 0
    seconds = int(datetime.fromisoformat(match[1] + match[3]).timestamp())
    return max(0, seconds * 10**9 + int((match[2] or "").ljust(9, "0")))


def take_messages(buffer: bytearray, tty: bool, last: bool) -> Iterator[tuple[int, bytes, bytes]]:
    """Take each whole message out of `buffer`, as its stream, its time and its text."""
    data, at = bytes(buffer), 0
    while at < len(data):
        if tty:  # one stream, with no frames
            start, stream = at, 0
            limit = data.find(b" ", at) + 1 + _LONGEST_MESSAGE
            end = data.find(b"\n", at, limit) + 1 or (min(limit, len(data)) if last else limit)
            if limit == _LONGEST_MESSAGE:  # the time itself is cut
                break
        elif (start := at + _HEADER.size) <= len(data):
            number, size = _HEADER.unpack_from(data, at)
            stream, end = number - 1, start + size
        else:
            break
        if end > len(data):
            break
        at = end
        if stream in (0, 1):  # the engine sends its own errors on a third
            stamp, _, text = data[start:end].partition(b" ")
            yield stream, stamp, text
    del buffer[:at]


class Output:
    """Gives each byte its offset, so that the log can drop what it has stored already.

    A reading starts at each stream's checkpoint, which is never past what the log has stored.
    """

    def __init__(
        self,
        run_id: int,
        checkpoints: Sequence[Checkpoint],
        save: Callable[[tuple[Checkpoint, ...]], None],
    ) -> None:
        self.id = run_id
        self._checkpoints = list(checkpoints)
        self._unstored = [deque[Checkpoint](), deque[Checkpoint]()]
        self._save = save
        self._saved_at = time.monotonic()
        self._deliver: Callable[[Piece], None] = lambda _: None

    def listen(self, listener: Callable[[Piece], None]) -> None:
        self._deliver = listener

    def acknowledge(self, stream: int, offset: int) -> None:
        waiting = self._unstored[stream]
        while waiting and waiting[0].offset <= offset:
            self._checkpoints[stream] = waiting.popleft()
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._saved_at = time.monotonic()
            self._save(tuple(self._checkpoints))

    async def read(
        self,
        engine: Docker,
        container: str,
        drain: Callable[[], Awaitable[None]],
        *,
        tty: bool,
        follow: bool,
    ) -> None:
        await drain()
        for waiting in self._unstored:
            waiting.clear()
        skip_until = [each.time_ns for each in self._checkpoints]
        offsets = [each.offset for each in self._checkpoints]
        stamps = [b"", b""]
        wanted = {"stdout": True, "stderr": True, "timestamps": True, "follow": follow}
        wanted |= {"since": min(skip_until) // 10**9}
        # The library's own reader decodes the text, and does not tell the two streams apart.
        path, buffer = f"containers/{container}/logs", bytearray()
        async with engine._query(path, params=wanted, timeout=None) as response, response:
            while (data := await response.content.readany()) or buffer:
                buffer += data
                batches: list[tuple[int, bytes, bool, list[bytes]]] = []
                for stream, stamp, text in take_messages(buffer, tty, last=not data):
                    if skip_until[stream] and nanoseconds(stamp.decode()) < skip_until[stream]:
                        continue
                    skip_until[stream] = 0
                    if not batches or batches[-1][0] != stream or batches[-1][1][:21] != stamp[:21]:
                        batches.append((stream, stamp, stamp > stamps[stream], []))
                    batches[-1][3].append(text)
                    stamps[stream] = max(stamps[stream], stamp)
                for stream, stamp, is_latest, texts in batches:
                    at, text = nanoseconds(stamp.decode()), b"".join(texts)
                    if is_latest:
                        self._unstored[stream].append(Checkpoint(at, offsets[stream]))
                    self._deliver(Piece(stream, offsets[stream], min(at // 1000, epoch_us()), text))
                    offsets[stream] += len(text)
                await drain()  # so that a flood waits in the engine, and not in our memory
                if not data:
                    break
