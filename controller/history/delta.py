"""One text as the parts that it shares with another, and the bytes that are new."""

import re
from itertools import accumulate

# Up to a line break or a closing brace. No JSON string is cut, so a secret is stored in one piece.
_PIECE = re.compile(rb'(?:"(?:[^"\\\n]++|\\.)*+"|[^\n}"]++)++[\n}"]?|[\n}"]')
_SHORTEST_COPY = 12
NEW = -1

Span = tuple[int, int]  # where in the old text, or NEW for the next new bytes; and how many


def difference(old: bytes, new: bytes) -> tuple[list[Span], bytes]:
    """Greedy, so it takes linear time however repetitive the texts are."""
    pieces = _PIECE.findall(old)
    starts = dict(zip(pieces, accumulate(map(len, pieces), initial=0), strict=False))
    spans: list[Span] = []
    added: list[bytes] = []
    expected = 0
    for piece in _PIECE.findall(new):
        if old.startswith(piece, expected):
            start = expected
        else:
            start = starts.get(piece, NEW) if len(piece) >= _SHORTEST_COPY else NEW
        if start == NEW:
            added.append(piece)
        else:
            expected = start + len(piece)
        if spans and start == (NEW if spans[-1][0] == NEW else sum(spans[-1])):
            spans[-1] = (spans[-1][0], spans[-1][1] + len(piece))
        else:
            spans.append((start, len(piece)))
    return spans, b"".join(added)


def apply(old: bytes, spans: list[Span], added: bytes) -> bytes:
    parts, used, view = [], 0, memoryview(old)
    for start, length in spans:
        if start == NEW:
            parts.append(added[used : (used := used + length)])
        else:
            parts.append(view[start : start + length])
    return b"".join(parts)
