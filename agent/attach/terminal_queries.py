"""Answers to what a program asks of its terminal, for when no real one is attached."""

import re

_ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",  # the cursor's position
    b"\x1b[5n": b"\x1b[0n",  # the terminal's state
    b"\x1b[c": b"\x1b[?1;2c",  # its kind, which libraries ask last to end a round of queries
    b"\x1b[0c": b"\x1b[?1;2c",
}
QUERY = re.compile(b"|".join(map(re.escape, _ANSWERS)))
_MOST_AT_ONCE = 64


class TerminalQueries:
    def __init__(self) -> None:
        self._tail = b""  # a query may be split between two reads

    def answer(self, output: bytes) -> bytes:
        text, seen = self._tail + output, len(self._tail)
        self._tail = text[-3:]
        asked = [query[0] for query in QUERY.finditer(text) if query.end() > seen]
        return b"".join(_ANSWERS[query] for query in asked[:_MOST_AT_ONCE])
