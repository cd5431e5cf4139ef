"""A run's raw output as it arrives, beside the way into the store, which it never holds up."""

from collections.abc import Callable

from ..keeper.client import Piece

RECENT_BYTES = 8192


class Tap:
    def __init__(self) -> None:
        self.listeners: list[Callable[[Piece], None]] = []
        self._recent: list[Piece | None] = [None, None]

    @property
    def recent(self) -> list[Piece]:
        """The end of each stream, not yet masked, with the latest last."""
        return sorted(filter(None, self._recent), key=lambda piece: piece.ts)

    def reset(self) -> None:
        self._recent = [None, None]

    def feed(self, piece: Piece) -> None:
        before = self._recent[piece.stream]
        data = ((before.data if before else b"") + piece.data[-RECENT_BYTES:])[-RECENT_BYTES:]
        offset = piece.offset + len(piece.data) - len(data)
        self._recent[piece.stream] = Piece(piece.stream, offset, piece.ts, data)
        for listener in self.listeners:
            listener(piece)
