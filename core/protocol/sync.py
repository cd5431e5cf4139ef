"""What is said on a sync channel.

The agent answers a `SyncRequest` with its manifest, in pieces, and then `SyncReady`. From there on,
each round is any number of batches and an empty message, which the agent answers with `SyncResult`.
"""

import hashlib
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from ..errors import BadRequest
from .wire import Wire

TEMPORARY_PREFIX = ".runeya-sync-"
_LENGTH = struct.Struct(">I")

Manifest = dict[str, tuple[str, str]]  # by path: the original's stamp, and its digest


@dataclass(frozen=True, slots=True)
class SyncRequest(Wire):
    root: str
    marker: str  # a new file under the root, by which an agent can tell that it sees the root too
    workdir: str | None = None


@dataclass(frozen=True, slots=True)
class SyncReady(Wire):
    workdir: str
    in_place: bool = False  # the workdir is the root itself
    own_folders: tuple[str, ...] = ()  # the agent's, under the root


@dataclass(frozen=True, slots=True)
class SyncResult(Wire):
    problems: dict[str, str] = field(default_factory=dict)  # by path


class Action(IntEnum):
    REMOVE = 1
    FOLDER = 2
    PIECE = 3  # of a large file, whose last piece is a FILE
    FILE = 4
    LINK = 5
    RESTAMP = 6  # the original was touched, and is as it was
    ABANDON = 7  # the pieces so far


class Change(NamedTuple):
    action: int
    path: str
    mode: int = 0
    stamp: str = ""
    digest: str = ""


def new_digest(mode: int) -> Any:
    """It covers the kind of entry and its permissions, as well as the content."""
    return hashlib.sha256(b"%o " % mode)


def pack(batch: list[tuple[Change, bytes]]) -> bytes:
    head = json.dumps([(*change, len(content)) for change, content in batch]).encode()
    return b"".join([_LENGTH.pack(len(head)), head, *(content for _, content in batch)])


def unpack(message: bytes) -> Iterator[tuple[Change, memoryview]]:
    try:
        position = _LENGTH.size + _LENGTH.unpack_from(message)[0]
        for *fields, length in json.loads(message[_LENGTH.size : position]):
            if list(map(type, fields)) != [int, str, int, str, str]:
                raise ValueError
            yield Change(*fields), memoryview(message)[position : (position := position + length)]
    except (ValueError, TypeError, struct.error):
        raise BadRequest("A batch of files is malformed.") from None
