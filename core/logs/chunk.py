"""A run of consecutive log lines, kept as one block of bytes for as long as possible."""

import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from io import BytesIO
from operator import attrgetter
from typing import Any

from ..errors import RuneyaError, error_from_json
from .ansi import strip_text_escapes
from .levels import Level

_FRAME = struct.Struct("<II")  # lengths of the JSON header and of the text
# Stands for a newline inside a text that a parser wrote, so that one line stays one line.
SOFT_NEWLINE = "\u2028"

# A line's level, its fields, and whether it continues the record above it.
Reading = tuple[Level | None, dict[str, Any] | None, bool]


class Stream(StrEnum):
    STDOUT = "stdout"
    STDERR = "stderr"
    SYSTEM = "system"


class Role(StrEnum):
    MATCH = "match"
    CONTEXT = "context"
    NOTICE = "notice"  # from the reader, not from the store: lines are missing here
    SKIPPED = "skipped"  # a follower that may skip passed over `count` lines from `seq` on


def count_lines(text: bytes) -> int:
    """Count newlines in half the time of `count`, which compares byte by byte."""
    return len(text) - len(text.replace(b"\n", b""))


@dataclass(slots=True)
class LogChunk:
    owner: str  # the id of the process
    seq: int  # of the first line
    count: int
    ts: int  # epoch microseconds
    stream: Stream
    text: bytes  # each line ends in a newline, even a partial one
    partial: bool = False  # the last line had no newline yet
    rewritten: bool = False  # by a parser
    role: Role = Role.MATCH
    readings: Sequence[Reading] | None = None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """Pickle in half the default's time, for the workers of a search."""
        return LogChunk, _members(self)

    @property
    def end(self) -> int:
        return self.seq + self.count

    def lines(self) -> list[bytes]:
        return self.text.split(b"\n")[:-1]

    def part(self, start: int, stop: int) -> "LogChunk":
        """Take the lines from index `start` up to `stop`."""
        return next(self.parts([(start, stop)]))

    def parts(self, spans: Iterable[tuple[int, int]]) -> Iterator["LogChunk"]:
        lines: list[bytes] = []
        for start, stop in spans:
            if stop - start == self.count:
                yield self
                continue
            lines = lines or BytesIO(self.text).readlines()  # twice as quick as `split`
            text, partial = b"".join(lines[start:stop]), self.partial and stop == self.count
            readings = self.readings and self.readings[start:stop]
            where = self.owner, self.seq + start, stop - start, self.ts, self.stream
            yield LogChunk(*where, text, partial, self.rewritten, self.role, readings)

    def records(self, service: str, *, for_display: bool = False) -> Iterator[dict[str, Any]]:
        """Each line as `logs --json` prints it. A display also gets colours and folding."""
        text = self.text.decode(errors="replace")
        shown = text.split("\n")
        bare = strip_text_escapes(text).split("\n") if "\x1b" in text else shown
        readings = self.readings or [(None, None, False)] * self.count
        for index, (line, (level, fields, continues)) in enumerate(
            zip(bare, readings, strict=False)
        ):
            line = line.removeprefix("\r")
            record = {
                "service": service,
                "seq": self.seq + index,
                "ts": self.ts // 1000,
                "stream": self.stream,
                "level": level,
                "text": line.replace(SOFT_NEWLINE, "\n") if self.rewritten else line,
                "fields": fields,
            }
            if self.partial and index == self.count - 1:
                record["partial"] = True
            if self.role is not Role.MATCH:
                record[self.role] = True
            if for_display:
                record |= {"id": self.owner, "us": self.ts, "continues": continues}
                if shown[index] != bare[index]:
                    record["ansi"] = shown[index]
            yield record


_members = attrgetter(*LogChunk.__slots__)


def pack(chunks: Iterable[LogChunk]) -> Iterator[bytes]:
    """As pieces to write in turn, so that a flood's text is not copied."""
    for e in chunks:
        head = [e.owner, e.seq, e.count, e.ts, e.stream, e.partial, e.rewritten, e.role, e.readings]
        yield _header(head, len(e.text))
        yield e.text


def pack_error(error: RuneyaError) -> bytes:
    return _header({"error": error.to_json()})


def pack_summary(summary: dict[str, Any]) -> bytes:
    return _header({"summary": summary})


def _header(head: object, text_length: int = 0) -> bytes:
    header = json.dumps(head, separators=(",", ":")).encode()
    return _FRAME.pack(len(header), text_length) + header


class Unpacker:
    """Turns a byte stream, cut anywhere, back into chunks. It raises a packed error."""

    def __init__(self) -> None:
        self.summary: dict[str, Any] = {}
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[LogChunk]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _FRAME.size:
            header_length, text_length = _FRAME.unpack_from(buffer)
            start = _FRAME.size + header_length
            if len(buffer) < start + text_length:
                return
            with memoryview(buffer) as view:
                header = bytes(view[_FRAME.size : start])
                text = bytes(view[start : start + text_length])
            del buffer[: start + text_length]
            try:
                chunk = self._read(json.loads(header), text)
            except (ValueError, RecursionError):
                raise RuneyaError(
                    "Log lines arrived in a form that can't be read.",
                    "Run the same release of Runeya on every machine.",
                ) from None
            if chunk:
                yield chunk

    def _read(self, head: Any, text: bytes) -> LogChunk | None:
        match head:
            case [str(owner), int(seq), int(count), int(ts), stream, *rest]:
                partial, rewritten, role, readings = rest[:4]
                where = owner, seq, count, ts, Stream(stream)
                return LogChunk(*where, text, partial, rewritten, Role(role), readings)
            case {"error": dict(error)}:
                raise error_from_json(error)
            case {"summary": dict(summary)}:
                self.summary |= summary
                return None
        raise ValueError
