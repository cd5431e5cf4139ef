"""Searching a flood for many patterns in one pass, with Hyperscan."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_QUIET_BYTES = 2**18  # reading this much the slow way takes about as long as compiling
_TRICKLE_BYTES = 2048  # a log that comes in smaller chunks is never busy
_MOST_READ = 2**26  # bytes in all passes over one chunk, which take some tens of milliseconds
_SLICE = 2**14
_MOST_COMPILED = 64  # bytes of each literal


class PatternSet:
    """It is compiled only once a log proves busy, so a quiet stack never loads Hyperscan."""

    def __init__(
        self,
        patterns: Callable[[], list[bytes]],
        *,
        once: bool = False,
        compiler: "Executor | None" = None,
    ) -> None:
        """With `once`, a scan tells of each pattern's first match alone.

        With a `compiler`, no call waits for the compiling, which happens there.
        """
        self.is_compiled = False
        self._patterns = patterns
        self._once = once
        self._compiler = compiler
        self._compiling: Future[None] | None = None
        self._expected = 0
        self._lock = threading.Lock()  # a database scans one text at a time

    def expect(self, length: int) -> None:
        """Count text that is about to be searched, and compile once there has been enough."""
        self._expected += length * (length > _TRICKLE_BYTES)
        if self._expected > _QUIET_BYTES and not self.is_compiled:
            self._expected = 0
            self._start()

    def prepare(self, length: int, passes: int) -> "Future[None] | None":
        """Give the compiling, if to wait for it is better than to read this text so many times."""
        if self.is_compiled or length <= _TRICKLE_BYTES or not passes:
            return None
        if self._expected + length > _QUIET_BYTES or length * passes > _MOST_READ:
            self._start()
        return self._compiling if self._compiling and not self._compiling.done() else None

    def _start(self) -> None:
        if not self._compiler:
            self._compile()
        elif not self._compiling:
            self._compiling = self._compiler.submit(self._compile)

    def _compile(self) -> None:
        import hyperscan

        with suppress(hyperscan.ArchitectureError):  # a virtual CPU may lack SSSE3
            database = hyperscan.Database()
            database.compile(self._patterns(), flags=hyperscan.HS_FLAG_SINGLEMATCH * self._once)
            self._database: Any = database
            self.is_compiled = True

    def matches(self, data: bytes | memoryview) -> list[tuple[int, int]]:
        """Give each match as its end and its pattern's index."""
        found: list[tuple[int, int]] = []
        with self._lock:
            self._database.scan(data, lambda index, _, end, *__: found.append((end, index)))
        return found


class Literals:
    """Searches for each clue in turn at first, and for all strings in one pass in a busy log."""

    def __init__(
        self, by_clue: Mapping[bytes, Collection[bytes]], compiler: "Executor | None" = None
    ) -> None:
        """Each string is listed under a part of itself, its clue."""
        # The bytes that most clues share come first, since the lack of one rules out the most.
        shares = Counter(byte for clue in by_clue for byte in set(clue))
        self._needs = [sorted(set(clue), key=lambda byte: -shares[byte]) for clue in by_clue]
        self._by_text = {clue.decode("latin-1"): strings for clue, strings in by_clue.items()}
        self._strings = list(set[bytes]().union(*by_clue.values()))
        self._patterns = PatternSet(
            lambda: list(map(_pattern_for, self._strings)), once=True, compiler=compiler
        )

    def prepare(self, length: int) -> "Future[None] | None":
        return self._patterns.prepare(length, passes=len(self._by_text))

    def found_in(self, data: bytes) -> set[bytes]:
        if self._rules_out(data):
            return set()
        self._patterns.expect(len(data))
        if not self._patterns.is_compiled:
            text = data.decode("latin-1")  # `in` costs a third as much on text as on bytes
            lists = [strings for clue, strings in self._by_text.items() if clue in text]
            return {each for strings in lists for each in strings if each in data}
        found = [self._strings[index] for _, index in self._patterns.matches(data)]
        return {each for each in found if len(each) <= _MOST_COMPILED or each in data}

    def stretches_of(self, data: bytes, reach: int) -> list[tuple[int, int]]:
        """Find stretches, apart and in order, that hold each string found with `reach` to spare."""
        if not self._patterns.is_compiled:
            return [(0, len(data))]
        view, stretches = memoryview(data), list[tuple[int, int]]()
        for at in () if self._rules_out(data) else range(0, len(data), _SLICE):
            if self._patterns.matches(view[at : (end := at + _SLICE + _MOST_COMPILED)]):
                start = max(0, at - reach)
                joins = stretches and start <= stretches[-1][1]
                stretches.append((stretches.pop()[0] if joins else start, end + reach))
        return stretches

    def _rules_out(self, data: bytes) -> bool:
        """Tell whether a large text lacks a byte of each clue, which is quicker than any search."""
        if len(data) <= 2 * _SLICE:
            return not self._strings
        absent = set[int]()
        for needs in self._needs:
            if absent.isdisjoint(needs):
                if (lacking := next((byte for byte in needs if byte not in data), None)) is None:
                    return False
                absent.add(lacking)
        return True


def _pattern_for(literal: bytes) -> bytes:
    """Escape each byte, since Hyperscan's mode for literals ends one at a zero byte."""
    return b"".join(b"\\x%02x" % byte for byte in literal[:_MOST_COMPILED])
