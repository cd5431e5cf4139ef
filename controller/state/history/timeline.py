"""Commits and events as one list, newest first."""

import heapq
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from ....core.errors import BadRequest
from ....core.protocol.wire import Wire
from ..events import Event, events_backward
from ..store.state_store import StateStore
from .chain import Chain
from .commit import Commit
from .recording import record_outside_edits

Show = Literal["all", "changes", "events", "problems"]

_ENDED = "end"
_MOST_SEARCHED = 50_000  # in one call; the cursor leads on from there
_SAID_BY_A_COMMIT = "state_changed"
_TROUBLED = ("failed", "backoff", "unhealthy")
_TROUBLE_WORDS = ("error", "failed", "invalid", "lost", "skipped")


@dataclass(frozen=True, slots=True)
class CommitSummary(Wire):
    hash: str
    parent_hash: str | None
    message: str


@dataclass(frozen=True, slots=True)
class TimelineEntry(Wire):
    ts: int
    commit: CommitSummary | None = None
    event: Event | None = None
    problem: bool = False


@dataclass(frozen=True, slots=True)
class Timeline(Wire):
    entries: list[TimelineEntry]
    older: str | None  # the cursor for the next page, if there may be one
    head: str | None
    warnings: list[str]


def read_timeline(
    store: StateStore, limit: int, cursor: str | None = None, show: Show = "all", text: str = ""
) -> Timeline:
    warnings = record_outside_edits(store.folder)
    with store.folder.locked(writing=False):
        chain = Chain(store.folder)
    head = chain.latest and chain.latest.hash
    seq, next_commit = _parse(cursor) if cursor else (None, head)
    commits = chain.back_from(chain.find(next_commit) if show in ("all", "changes") else None)
    events = () if show == "changes" else events_backward(store.data.events, seq)
    merged = _merged(events, commits)
    entries: list[TimelineEntry] = []
    for entry in islice(merged, _MOST_SEARCHED):
        seq = entry.event.seq if entry.event else seq
        next_commit = entry.commit.parent_hash if entry.commit else next_commit
        if _is_wanted(entry, show, text.casefold().split()):
            entries.append(entry)
        if len(entries) >= limit:
            break
    older = f"{seq or ''}.{next_commit or _ENDED}" if next(merged, None) else None
    return Timeline(entries, older, head, list(dict.fromkeys([*warnings, *chain.warnings])))


def _merged(events: Iterable[Event], commits: Iterable[Commit]) -> Iterator[TimelineEntry]:
    yield from heapq.merge(
        (TimelineEntry(event.ts, event=event, problem=_is_trouble(event)) for event in events),
        (
            TimelineEntry(c.timestamp, CommitSummary(c.hash, c.parent_hash, c.message))
            for c in commits
        ),
        key=lambda entry: entry.ts,
        reverse=True,
    )


def _parse(cursor: str) -> tuple[int | None, str]:
    seq, dot, commit = cursor.partition(".")
    if not (dot and len(seq) < 20 and (seq.isdecimal() or not seq)):
        raise BadRequest("That is no cursor.", "Give the `older` of the page before.")
    return int(seq) if seq else None, commit


def _is_trouble(event: Event) -> bool:
    said = (event.payload.get("status"), event.payload.get("health"))
    return any(word in event.type for word in _TROUBLE_WORDS) or any(s in _TROUBLED for s in said)


def _is_wanted(entry: TimelineEntry, show: Show, words: list[str]) -> bool:
    if show == "problems" and not entry.problem:
        return False
    if show == "all" and entry.event and entry.event.type == _SAID_BY_A_COMMIT:
        return False
    if not words:
        return True
    said = f"{entry.commit.hash} {entry.commit.message}" if entry.commit else ""
    if event := entry.event:
        said = json.dumps([event.type, *event.payload.values()], ensure_ascii=False)
    return all(word in said.casefold() for word in words)
