"""What one viewer has yet to be sent: masked, and bounded however slow it is."""

from collections import deque
from collections.abc import Callable

from ...core.attachment import Notice
from ...core.logs.live_masking import LiveMasker
from ...core.logs.masking import Masker
from ..keeper.client import Piece
from ..logs.tap import RECENT_BYTES

MOST_BYTES = 4 * 2**20
_RECALLED_LINES = 10
_SKIPPED = Notice(text="some output came too fast to show; the log has all of it")


class Backlog:
    def __init__(self, masker: Callable[[], Masker]) -> None:
        self._masker = masker
        self._streams = LiveMasker(), LiveMasker()
        self._frames: deque[bytes] = deque()
        self._size = 0
        self._skipped = False

    def recall(self, recent: Piece) -> None:
        """The last lines from before the viewer came, which end in the prompt."""
        lines = self._streams[recent.stream].feed(recent.data, self._masker()).split(b"\n")
        shortened = len(recent.data) >= RECENT_BYTES  # so the first may begin inside a secret
        whole = lines[1:] if shortened else lines
        self.add_masked(recent.stream, b"\n".join(whole[-_RECALLED_LINES:]))

    def add(self, piece: Piece) -> None:
        self.add_masked(piece.stream, self._streams[piece.stream].feed(piece.data, self._masker()))

    def add_masked(self, stream: int, data: bytes) -> None:
        if data:
            self._frames.append(bytes([stream]) + data)
            self._size += len(data) + 1
        while self._size > MOST_BYTES:
            self._size -= len(self._frames.popleft())
            self._skipped = True

    def typed(self, keys: bytes) -> None:
        self._streams[0].typed(keys)

    def end_of_run(self) -> None:
        for stream, masker in enumerate(self._streams):
            self.add_masked(stream, masker.finish(self._masker()))

    def take(self) -> bytes | Notice | None:
        if self._skipped:
            self._skipped = False
            return _SKIPPED
        if not self._frames:
            return None
        self._size -= len(self._frames[0])
        return self._frames.popleft()
