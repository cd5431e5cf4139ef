"""The frames between an agent and its keeper.

A keeper outlives upgrades, so a new agent must speak to an old one: add, never change.

To the keeper, as JSON with an "op":
    spawn   run, argv, cwd, env, tty
    ack     run, stream, offset   the output before this offset is stored
    close   run                   the tree is gone: send what is left, then "closed"
    forget  run
    note    key, value            hold this for the next agent; null deletes
    resize  run, rows, columns
    quit                          kill whatever is left, and exit
From the keeper, as JSON with an "op":
    hello   pid, epoch, runs, notes
    spawned run, pid
    failed  run, errno, path, message
    exited  run, code, at         the code is negative for a signal; `at` is monotonic
    closed  run
"""

import json
import struct
from collections.abc import Iterator

MESSAGE, OUTPUT, INPUT = range(3)
STDOUT, STDERR = range(2)

HEADER = struct.Struct("<BI")  # kind, length of the rest
OUTPUT_HEADER = struct.Struct("<QBQQ")  # run, stream, offset, epoch microseconds
INPUT_HEADER = struct.Struct("<Q")  # run

# Linux has ignored this limit since 2.4. It is inherited through setsid, double forks and
# `env -i`, and unlike the environment no program overwrites it, so it carries the run's id.
RLIMIT_LOCKS = 10


def message(op: str, **fields: object) -> bytes:
    body = json.dumps({"op": op, **fields}).encode()
    return HEADER.pack(MESSAGE, len(body)) + body


def frames(buffer: bytearray) -> Iterator[tuple[int, bytes]]:
    """Take the whole frames off the front of `buffer`."""
    while len(buffer) >= HEADER.size:
        kind, length = HEADER.unpack_from(buffer)
        end = HEADER.size + length
        if len(buffer) < end:
            return
        with memoryview(buffer) as view:
            body = bytes(view[HEADER.size : end])
        del buffer[:end]
        yield kind, body
