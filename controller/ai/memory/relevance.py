"""Which facts answer a question, and which say the same. It looks at words alone."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from ...state.models.memory import Fact

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's usual k1 and b
_HALF_LIFE_MS = 60 * 86_400_000
_PREFIX_WORTH, _SHORTEST_PREFIX = 0.5, 3  # "postgres" finds "postgresql", but counts for less

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # scripts with no spaces, where each sign is a word
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SENTENCE_MARK = re.compile(r"[.,;:!]+(?=\s|$)|[`\"“”]")
_LOST_ITS_E = re.compile(r"[^aeiou]?[aeiou][^aeiouwxy]")  # "us-ed", "tim-ing"
_FILLER = frozenset({"a", "an", "the"})
_COMMON = _FILLER | frozenset(
    re.findall(
        r"\w+",
        "about and are as at be by do does for from has have how i in is it its of on or s that "
        "this to was we what when where which who why with",
    )
)


def rank(
    facts: Sequence[Fact], query: str, now: int, scores: Sequence[float] | None = None
) -> list[Fact]:
    """Order those that have a score, by default for words shared with `query`, the best first.

    With no query, all of them count.
    """
    if not query.strip():
        return sorted(facts, key=lambda fact: -_weight(fact, now))
    scores = scores or word_scores([fact.content for fact in facts], query)
    found = [(s * _weight(fact, now), fact) for s, fact in zip(scores, facts, strict=True) if s]
    return [fact for _, fact in sorted(found, key=lambda pair: -pair[0])]


def word_scores(texts: Sequence[str], query: str) -> list[float]:
    """Score each text by BM25, as a share of the most that this query could score."""
    words = _words(query)
    asked = {stem(word) for word in [w for w in words if w not in _COMMON] or words}
    bags = [Counter(map(stem, _words(text))) for text in texts]
    usual = sum(bag.total() for bag in bags) / max(len(bags), 1) or 1
    vocabulary = set().union(*bags)
    scores, most = [0.0] * len(texts), 0.0
    for term in sorted(asked):
        worths = {term: 1.0}
        if len(term) >= _SHORTEST_PREFIX and term.isalpha():
            worths = {w: _PREFIX_WORTH for w in vocabulary if w.startswith(term)} | worths
        counts = [sum(bag[w] * worths[w] for w in bag.keys() & worths.keys()) for bag in bags]
        holders = sum(map(bool, counts))
        most += (rarity := math.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5)))
        for at, count in enumerate(counts):
            length = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * bags[at].total() / usual
            scores[at] += rarity * count / (count + _SATURATION * length)
    return [score and score / most for score in scores]


def gist(content: str) -> tuple[str, ...]:
    """Reduce a fact to what two wordings share if they differ only in punctuation and articles.

    Mere likeness won't do. One word, the order of two, a capital or an ending can make another
    fact: `DEBUG` is not `debug`, and the table `users` is not the table `user`.
    """
    words = _SENTENCE_MARK.sub(" ", normalize("NFC", content)).split()
    return tuple(w for at, w in enumerate(words) if (w if at else w.lower()) not in _FILLER)


@lru_cache(maxsize=2**15)
def stem(word: str) -> str:
    """Enough of English that "retries", "retried" and "retrying" meet."""
    if len(word) < 4 or not (word.isascii() and word.isalpha()):
        return word
    if word.endswith(("ies", "ied")):
        word = f"{word[:-3]}y"
    elif word.endswith("s") and not word.endswith(("ss", "us", "is", "https")):
        word = word[:-1]
    if found := re.fullmatch(r"(\w*[aeiouy]\w*?)(?:ing|(?<!e)ed)", word):
        word = re.sub(r"([^aeioulsfd])\1$", r"\1", found[1])
        if _LOST_ITS_E.fullmatch(found[1]):
            word += "e"
    return word[:-1] if word.endswith("e") and (len(word) > 4 or word[-2:] == "xe") else word


def _words(text: str) -> list[str]:
    return _WORD.findall(normalize("NFKC", text).casefold())


def _weight(fact: Fact, now: int) -> float:
    """Doubt can halve a score, and age take off a quarter: neither hides the only match."""
    age = max(0, now - max(fact.updated_at, fact.last_used_at or 0))
    return (0.5 + 0.5 * fact.confidence) * (0.75 + 0.25 * 0.5 ** (age / _HALF_LIFE_MS))
