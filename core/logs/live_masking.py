"""Masking bytes on their way to a terminal, which can't wait for the end of a line."""

import re

from .ansi import whole_escapes
from .masking import Masker

_MOST_HELD = 2**20
_MOST_STEPS_BACK = 16
_MOST_TYPED = 4096
_LINE_END = re.compile(rb"[\r\n]")


class LiveMasker:
    """Holds back only what may yet become a secret, unless it echoes what the viewer typed."""

    def __init__(self) -> None:
        self._held = b""
        self._echoed = 0  # this much of what is held was shown all the same
        self._typed = b""  # the line so far

    def typed(self, keys: bytes) -> None:
        self._typed = _LINE_END.split((self._typed + keys)[-_MOST_TYPED:])[-1]

    def feed(self, data: bytes, masker: Masker) -> bytes:
        self._held += data
        shown = self._release(self._safe_length(masker), masker)
        if (unseen := self._held[self._echoed :]) and unseen in self._typed:
            shown, self._echoed = shown + unseen, len(self._held)
        return shown

    def finish(self, masker: Masker) -> bytes:
        return self._release(len(self._held), masker)

    def _safe_length(self, masker: Masker) -> int:
        length = len(self._held)
        for _ in range(_MOST_STEPS_BACK):
            length = whole_escapes(self._held, length)
            if (safe := masker.safe_cut(self._held, length)) == length:
                return length
            length = safe
        return len(self._held) if len(self._held) > _MOST_HELD else 0

    def _release(self, length: int, masker: Masker) -> bytes:
        raw, self._held = self._held[:length], self._held[length:]
        echoed, self._echoed = raw[: self._echoed], max(0, self._echoed - length)
        masked = masker.mask(raw)
        differing = (at for at, byte in enumerate(echoed) if masked[at : at + 1] != bytes([byte]))
        return masked[next(differing, len(echoed)) :]
