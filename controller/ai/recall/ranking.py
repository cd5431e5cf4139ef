"""Ranking facts and conversations by meaning and words together."""

import textwrap
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ....core.protocol.conversation import ConversationRow, Message, MessageType
from ...state.store.state_store import StateStore
from ..memory.relevance import word_scores

if TYPE_CHECKING:
    from .encoder import Encoder

# For the default model. bench/recall.py shows what a change to these two does.
_WORDS_WORTH = 0.3
_LEAST_SCORE = 0.25
_MOST_BY_MEANING = 10
_PASSAGE, _OF_A_MESSAGE, _SHOWN = 500, 4_000, 100  # characters
_SPOKEN = (MessageType.USER, MessageType.ASSISTANT, MessageType.QUESTION)


def blend(cosines: Sequence[float], words: Sequence[float], sure: Sequence[bool]) -> list[float]:
    """Score what is `sure` to match, and the best of the rest. All else gets 0."""
    scores = [max(c, 0.01) + _WORDS_WORTH * w for c, w in zip(cosines, words, strict=True)]
    near = [at for at, score in enumerate(scores) if score >= _LEAST_SCORE and not sure[at]]
    best = sorted(near, key=lambda at: -scores[at])[:_MOST_BY_MEANING]
    return [score if sure[at] or at in best else 0 for at, score in enumerate(scores)]


def rank_conversations(
    encoder: "Encoder",
    store: StateStore,
    query: str,
    candidates: Sequence[tuple[ConversationRow, Sequence[Message]]],
    existing: Callable[[], Container[str]],
    check: Callable[[], None],
) -> list[ConversationRow]:
    """Put those that have a `match` first, and then those that are near in meaning."""
    texts = {row.id: list(_passages(row, messages)) for row, messages in candidates}
    cosines = encoder.similarities(store, query, texts, existing, check)
    rows = [row for row, _ in candidates]
    nearest = [max(zip(cosines[r.id], texts[r.id], strict=True), default=(0, "")) for r in rows]
    words = word_scores([" ".join(texts[row.id]) for row in rows], query)
    scores = blend([cosine for cosine, _ in nearest], words, [bool(row.match) for row in rows])
    order = sorted(range(len(rows)), key=lambda at: (not rows[at].match, -scores[at]))
    return [
        replace(rows[at], match=rows[at].match or _glimpse(nearest[at][1]))
        for at in order
        if scores[at]
    ]


def _passages(row: ConversationRow, messages: Sequence[Message]) -> Iterator[str]:
    if row.title and row.neutral_title is None:
        yield row.title
    for message in messages:
        if message.type in _SPOKEN:
            yield from textwrap.wrap(" ".join(message.text[:_OF_A_MESSAGE].split()), _PASSAGE)


def _glimpse(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN].rstrip()}…"
