"""What can be done with the remembered facts, from the CLI, the API and MCP alike."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ....core.clock import epoch_ms
from ....core.errors import BadRequest, InvalidState, NotFound, RuneyaError
from ....core.logs.ansi import strip_text_escapes
from ....core.logs.masking import Masker
from ....core.protocol.wire import encode
from ...state.models.ciphertext import is_ciphertext
from ...state.models.memory import LONGEST_FACT, LONGEST_SOURCE, MOST_FACTS, Fact, Remembered
from ...state.secrets.cipher import encrypt
from ...state.secrets.known_secrets import masker_of
from ...state.store.document import refuse_unknown_schema
from ...state.store.json_reader import parse_json
from ...state.store.layout import KEY, MEMORY, cache_of
from ...state.store.state_store import StateStore
from ...state.store.text_files import decode_text
from ..recall.model import chosen_encoder
from ..recall.ranking import blend
from .relevance import gist, rank, word_scores

# memory.private.json: a version, and all the facts as one ciphertext. Callers hold the lock.

VERSION = 1
_START_AFRESH = "to start afresh, run: runeya memory clear"


class Unreadable(InvalidState):
    """Damaged, or under a lost key: the file may be cleared, as one of a later release may not."""


def load_facts(store: StateStore) -> list[Fact]:
    """Never cached, since other processes write the file and a key rotation rewrites it."""
    refuse_unknown_schema(store.folder)
    damaged = Unreadable(f"{MEMORY} is damaged.", f"Restore it from a backup or, {_START_AFRESH}")
    content = store.folder.read(MEMORY) or b""
    try:
        stored = parse_json(decode_text(content, MEMORY), MEMORY).value
    except InvalidState:
        raise damaged from None
    if stored is None:
        return []
    if not (isinstance(stored, dict) and isinstance(version := stored.get("version"), int)):
        raise damaged
    if version > VERSION:
        raise InvalidState(
            f"{MEMORY} has version {version}, and this runeya knows versions up to {VERSION}.",
            "Upgrade runeya.",
        )
    if not is_ciphertext(stored.get("encryptedFacts")):
        raise damaged
    keyring = store.keyring()
    if (text := keyring.open(stored["encryptedFacts"])) is None:
        raise Unreadable(
            f"The memory can't be opened: {keyring.why_closed()}.",
            f"Bring back the {KEY} that it was written under or, {_START_AFRESH}",
        )
    try:
        return [Fact.from_json(each) for each in json.loads(text)]
    except (BadRequest, ValueError, TypeError):
        raise damaged from None


def save_facts(store: StateStore, facts: Sequence[Fact], *, forgetting: bool = False) -> None:
    """Write the facts. When `forgetting` a text, drop the cached vectors, which tell of it."""
    refuse_unknown_schema(store.folder)
    vectors = {cache_of(MEMORY): None} if forgetting else {}
    if not facts:
        return store.folder.write({MEMORY: None, **vectors})
    try:
        key = store.keyring().key_for_writing()
    except RuneyaError as error:
        raise RuneyaError(f"Facts are kept encrypted. {error.message}", error.fix) from None
    sealed = encrypt(key, json.dumps(encode(list(facts))))
    stored = json.dumps({"version": VERSION, "encryptedFacts": sealed}, indent=2)
    return store.folder.write({MEMORY: f"{stored}\n".encode(), **vectors})


class Facts:
    """Made for one operation. Secrets are masked on the way in, and again on the way out, since
    a value may have become one in between."""

    def __init__(self, store: StateStore, clock: Callable[[], int] = epoch_ms) -> None:
        self._store = store
        self._clock = clock

    def all(self) -> list[Fact]:
        """The newest first."""
        with self._store.folder.locked(writing=False):
            return self._load()[::-1]

    def search(self, query: str) -> list[Fact]:
        """The best first. A person who looks through the facts does not use them."""
        if len(query) > LONGEST_FACT:
            raise BadRequest(
                f"A query may have {LONGEST_FACT:,} characters.", "Use a few words.", field="query"
            )
        facts, scores = self.all(), None
        if facts and query.strip() and (encoder := chosen_encoder()):
            texts = [fact.content for fact in facts]

            def unchanged() -> list[str]:
                return [MEMORY] if texts == [fact.content for fact in self.all()] else []

            cosines = encoder.similarities(self._store, query, {MEMORY: texts}, unchanged)[MEMORY]
            words = word_scores(texts, query)
            scores = blend(cosines, words, [*map(bool, words)])
        return rank(facts, query, self._clock(), scores)

    def recall(self, query: str, limit: int) -> tuple[list[Fact], int]:
        """The best ones, which thereby count as used, and how many match in all."""
        found = self.search(query)
        if used := {fact.id for fact in found[:limit]}:
            # What was found is worth having on a full disk too.
            with suppress(OSError, RuneyaError), self._store.folder.locked(writing=True):
                now = self._clock()
                facts = [replace(f, last_used_at=now) if f.id in used else f for f in self._load()]
                save_facts(self._store, facts)
        return found[:limit], len(found)

    def remember(self, content: str, source: str, confidence: float) -> Remembered:
        with self._store.folder.locked(writing=True):
            facts, now = self._load(), self._clock()
            fact = self._checked(Fact(_new_id(facts), content, source, confidence, now, now))
            if twin := _twin_of(fact, facts):
                surer = fact if fact.confidence > twin.confidence else twin
                fact = replace(twin, source=surer.source, confidence=surer.confidence)
                fact = facts[facts.index(twin)] = replace(fact, updated_at=now)
            elif len(facts) >= MOST_FACTS:
                raise RuneyaError(
                    f"The memory is full: it holds at most {MOST_FACTS:,} facts.",
                    "Forget some first. To see them: runeya memory list",
                )
            else:
                facts.append(fact)
            save_facts(self._store, facts)
        return Remembered(fact, merged=twin is not None)

    def change(
        self, fact_id: str, content: str | None, source: str | None, confidence: float | None
    ) -> Fact:
        """None leaves a field as it is."""
        given = {"content": content, "source": source, "confidence": confidence}
        if not (changes := {name: value for name, value in given.items() if value is not None}):
            raise BadRequest("There is nothing to change.", "Give a text, source or confidence.")
        with self._store.folder.locked(writing=True):
            facts = self._load()
            old = _find(facts, fact_id)
            fact = self._checked(replace(old, updated_at=self._clock(), **changes))
            if content is not None and (twin := _twin_of(fact, facts)):
                raise BadRequest(
                    f"The fact {twin.id} says that already.", "Forget this one.", field="content"
                )
            facts[facts.index(old)] = fact
            save_facts(self._store, facts, forgetting=fact.content != old.content)
        return fact

    def forget(self, ids: Iterable[str]) -> list[Fact]:
        """All of them or, if one is unknown, none."""
        with self._store.folder.locked(writing=True):
            facts = self._load()
            gone = list(dict.fromkeys(_find(facts, each) for each in ids))
            save_facts(self._store, [fact for fact in facts if fact not in gone], forgetting=True)
        return gone

    def clear(self) -> int | None:
        """How many there were, or None if they could not be read."""
        count = None
        with self._store.folder.locked(writing=True):
            with suppress(Unreadable):
                count = len(load_facts(self._store))
            save_facts(self._store, [], forgetting=True)
        return count

    @cached_property
    def _masker(self) -> Masker:
        return masker_of(self._store)

    def _load(self) -> list[Fact]:
        return [
            replace(f, content=self._masked(f.content), source=self._masked(f.source))
            for f in load_facts(self._store)
        ]

    def _masked(self, text: str) -> str:
        return self._masker.mask_text(text)

    def _checked(self, fact: Fact) -> Fact:
        if not 0 <= fact.confidence <= 1:
            raise BadRequest(
                "The confidence must be from 0 to 1.", "Write it like 0.8.", field="confidence"
            )
        return replace(
            fact,
            content=self._line(fact.content, "content", LONGEST_FACT),
            source=self._line(fact.source, "source", LONGEST_SOURCE),
        )

    def _line(self, text: str, field: str, longest: int) -> str:
        # Joining lines would disguise a secret that spans them, and may also make one whole.
        words = strip_text_escapes(self._masked(text)).split()
        line = " ".join(words)
        if len(line) <= longest:
            line = self._masked("".join(filter(str.isprintable, line)).strip())
        if not line:
            raise BadRequest(f"A fact's {field} can't be empty.", "Write some text.", field=field)
        if len(line) > longest:
            raise BadRequest(
                f"A fact's {field} may have {longest:,} characters, and this has {len(line):,}.",
                "Shorten it, or make several facts of it.",
                field=field,
            )
        return line


def _find(facts: Sequence[Fact], fact_id: str) -> Fact:
    for fact in facts:
        if fact.id == fact_id.strip().lower():
            return fact
    raise NotFound(f"No fact has the id '{fact_id}'.", "See them with: runeya memory list")


def _twin_of(fact: Fact, facts: Sequence[Fact]) -> Fact | None:
    said = gist(fact.content)
    return next((f for f in facts if f.id != fact.id and gist(f.content) == said), None)


def _new_id(facts: Sequence[Fact]) -> str:
    taken = {fact.id for fact in facts}
    while (found := os.urandom(4).hex()) in taken:
        pass
    return found
