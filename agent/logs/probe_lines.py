"""Telling the access lines of our own health probes from the service's other output."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...core.clock import epoch_us
from ...core.logs.ansi import strip_escapes
from ...core.logs.levels import NO_MARK, PROBE_MARK
from .writer import Chunk

NOTICE = "the health check's access lines are folded from here on; --raw shows them"
_LAG_US = 250_000  # many servers log a request after they have answered it
_LONGEST_LINE = 2000


@dataclass
class _Probe:
    began: int
    ended: int | None = None


class ProbeLines:
    """A line is a probe's if it came during one and names its method, path and status.

    Each probe accounts for one line at most, so a user's request for the same path still shows.
    """

    def __init__(self) -> None:
        self._probes: deque[_Probe] = deque(maxlen=8)
        self._words: list[re.Pattern[bytes]] = []
        self._path = b""
        self.folded = 0  # in this run

    def reset(self) -> None:
        self._probes.clear()
        self._words, self.folded = [], 0

    def learn(self, method: str, path: str, status: int) -> None:
        """Note what a passing probe looks like. One with another status is never folded."""
        self._path = path.encode()
        self._words = [
            re.compile(rb"\b%b\b" % method.encode()),
            re.compile(rb"(?<![\w/.-])%b(?![\w/.?%%-])" % re.escape(self._path)),
            re.compile(rb"(?<![\w.])(?<!\d:)%d(?![\w.])" % status),
        ]

    @contextmanager
    def probing(self) -> Iterator[None]:
        probe = _Probe(epoch_us())
        if self._words:
            self._probes.append(probe)
        try:
            yield
        finally:
            probe.ended = epoch_us()

    def mark(self, chunk: Chunk, errors: list[int]) -> Chunk:
        """Mark the probes' lines, apart from errors and those that a parser has hidden."""
        while self._probes and chunk.ts > (self._probes[0].ended or chunk.ts) + _LAG_US:
            self._probes.popleft()
        if not (self._probes and self._path in chunk.text):
            return chunk
        marks = bytearray(chunk.marks or bytes([NO_MARK]) * chunk.lines)
        before = self.folded
        for index, line in enumerate(chunk.text.split(b"\n")[: chunk.lines - chunk.partial]):
            if not self._probes or chunk.ts < self._probes[0].began:
                break
            if marks[index] in b"-tdi" and self._is_access_line(line) and index not in errors:
                marks[index] = PROBE_MARK
                self._probes.popleft()
                self.folded += 1
        return chunk._replace(marks=bytes(marks)) if self.folded > before else chunk

    def _is_access_line(self, line: bytes) -> bool:
        if self._path not in line or len(line) > _LONGEST_LINE:
            return False
        bare = strip_escapes(line)
        # A status stands before any other number that could be one, such as the body's size.
        other = re.search(rb'HTTP/[\d.]+"? (\d{3})\b', bare)
        if other and not self._words[-1].fullmatch(other[1]):
            return False
        return all(word.search(bare) for word in self._words)
