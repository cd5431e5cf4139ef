"""What the host and its worker say to each other: one request, then one reply.

A message is a JSON header and four blocks of bytes, after their five lengths.
"""

import json
import struct
from enum import StrEnum
from typing import Any, NamedTuple

LENGTHS = struct.Struct("!5I")
MOST_LINES = 16384  # in one reply


class Outcome(StrEnum):
    DONE = "done"
    UNUSABLE = "unusable"  # the code does not load, and never will
    STRIKE = "strike"  # the parser broke a limit, and the worker must go


class Lines(NamedTuple):
    """Lines on their way through a chain. A block that would add nothing is empty."""

    text: bytes = b""  # in a reply: empty if no line changed
    raw: bytes = b""  # the text before any parser
    marks: bytes = b""
    fields: bytes = b""


class Request(NamedTuple):
    isolate: int  # names the state of one parser for one owner
    code: str
    version: int
    drop: list[int]  # isolates that are no longer needed
    label: str = ""
    stream: str = ""
    timestamp_ms: int = 0
    first_seq: int = 0
    allowance: int = 0  # how much text and JSON the parser may produce


class Reply(NamedTuple):
    outcome: str
    done: int = 0  # lines; fewer than were sent when the parser's turn ran out
    message: str = ""  # with DONE: the first thing that the parser threw
    line: int | None = None  # of the parser's code

    def describe(self) -> str:
        message = " ".join(self.message.split()).rstrip(".")
        return f"{message} (line {self.line})" if self.line else message


def encode(header: Request | Reply, lines: Lines) -> bytes:
    blocks = (json.dumps(header).encode(), *lines)
    return b"".join((LENGTHS.pack(*map(len, blocks)), *blocks))


def decode(lengths: tuple[int, ...], body: bytes | bytearray) -> tuple[list[Any], Lines]:
    view, blocks = memoryview(body), []
    for length in lengths:
        blocks.append(bytes(view[:length]))
        view = view[length:]
    return json.loads(blocks[0]), Lines(*blocks[1:])
