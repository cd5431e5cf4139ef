"""Finding which of many byte strings a large chunk holds, without a search for each."""

from collections.abc import Collection

_LARGE = 8192
_WORD = 4
_MOST_BYTES_TRIED = 16
_SEARCHES_PER_SAMPLE = 64  # reading one sampled word costs as much as searching this many bytes


class Clues:
    """Rules a clue out by a byte that the chunk lacks, or else by a sample of the chunk's words.

    The sample takes one word in every `stride` bytes. A clue that is longer than the stride by a
    word must cover one of them, wherever it lies.
    """

    def __init__(self, clues: Collection[bytes]) -> None:
        self._bytes_of = {clue: frozenset(clue[:_MOST_BYTES_TRIED]) for clue in clues}
        self._stride = min(
            range(8, 65, _WORD),
            key=lambda n: _SEARCHES_PER_SAMPLE / n + sum(len(c) < n + _WORD - 1 for c in clues),
        )
        self._long = {clue for clue in clues if len(clue) >= self._stride + _WORD - 1}
        self._by_word: dict[int, set[bytes]] = {}
        for clue in self._long:
            for start in range(self._stride):
                word = memoryview(clue[start : start + _WORD]).cast("I")[0]
                self._by_word.setdefault(word, set()).add(clue)
        self._words = frozenset(self._by_word)

    def found_in(self, data: bytes) -> set[bytes]:
        possible = self._possible_in(data) if len(data) > _LARGE else self._bytes_of
        return {clue for clue in possible if clue in data}

    def _possible_in(self, data: bytes) -> set[bytes]:
        possible, absent = set[bytes](), set[int]()
        for clue, needed in self._bytes_of.items():
            if absent.isdisjoint(needed):
                if (lacking := next((byte for byte in needed if byte not in data), None)) is None:
                    possible.add(clue)
                else:
                    absent.add(lacking)
        if len(possible & self._long) * self._stride <= _SEARCHES_PER_SAMPLE:
            return possible
        words = memoryview(data)[: len(data) - len(data) % _WORD].cast("I")
        met = self._words.intersection(words[:: self._stride // _WORD].tolist())
        return possible - self._long.difference(*(self._by_word[word] for word in met))
