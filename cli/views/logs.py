"""Chunks as text. A whole chunk is formatted at once, so a flood prints as fast as it is read."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Mapping

import click

from ...core.logs.ansi import keep_only_colours, strip_escapes
from ...core.logs.chunk import SOFT_NEWLINE, LogChunk, Role, Stream
from .output import coloured, pad, warn, width

_PALETTE = ("cyan", "magenta", "green", "blue", "yellow", "bright_cyan", "bright_magenta")
_WIDEST_LABEL = 32
_BATCH_BYTES = 64 * 1024
_RESET = b"\x1b[0m"


class LogView:
    """Each line after its time and its service's name."""

    def __init__(self, labels: Mapping[str, str]) -> None:
        self.labels = dict(labels)
        self._colour = coloured(sys.stdout)
        self._terminal = sys.stdout.isatty()
        self._heads: dict[str, str] = {}
        self._last_head: tuple[object, bytes] = (None, b"")  # a search cuts a chunk into many
        self._dated = False
        self._unfinished: set[tuple[str, Stream]] = set()

    def learn(self, labels: Mapping[str, str]) -> None:
        self.labels |= labels
        self._heads.clear()
        self._last_head = (None, b"")

    def print(self, chunks: Iterable[LogChunk], write: Callable[[bytes], None]) -> None:
        batch: list[bytes] = []
        size = 0
        for chunk in chunks:
            batch.append(self.render(chunk))
            if (size := size + len(batch[-1])) >= _BATCH_BYTES:
                write(b"".join(batch))
                batch, size = [], 0
        if size:
            write(b"".join(batch))

    def render(self, chunk: LogChunk) -> bytes:
        text = self._text_of(chunk).removeprefix(b"\r")
        if (source := (chunk.owner, chunk.stream)) in self._unfinished:
            self._unfinished.remove(source)
            text = text.removeprefix(b"\n")  # all that the line shown before still lacked
        if chunk.partial:
            self._unfinished.add(source)
        if not text:
            return b""
        if (key := (source, chunk.ts, chunk.role)) != self._last_head[0]:
            self._last_head = key, self._head(chunk).encode(errors="replace")
        head = self._last_head[1]
        tail = (
            _RESET if self._colour and (b"\x1b" in text or chunk.stream is Stream.SYSTEM) else b""
        )
        return head + memoryview(text.replace(b"\n", tail + b"\n" + head))[: -len(head)]

    def _text_of(self, chunk: LogChunk) -> bytes:
        text = chunk.text
        if chunk.rewritten:
            text = text.replace(SOFT_NEWLINE.encode(), b"\n")
        if self._terminal:
            text = b"\r" * text.startswith(b"\r") + keep_only_colours(text)
        return text if self._colour else strip_escapes(text)

    def _head(self, chunk: LogChunk) -> str:
        moment = time.localtime(chunk.ts // 10**6)
        self._dated |= moment[:3] != time.localtime()[:3]  # once shown, dates stay, and so columns
        clock = time.strftime("%Y-%m-%d %H:%M:%S" if self._dated else "%H:%M:%S", moment)
        clock = f"{clock}.{chunk.ts // 1000 % 1000:03d}"
        own = chunk.stream is Stream.SYSTEM
        bar = "*" if own else "-" if chunk.role is Role.CONTEXT else "|"
        if not self._colour:
            return f"{clock} {self._name(chunk.owner)} {bar} "
        style = click.style("", dim=True, italic=True, reset=False) if own else ""
        name = self._name(chunk.owner)
        return f"{click.style(clock, dim=True)} {name} {click.style(bar, dim=True)} {style}"

    def _name(self, owner: str) -> str:
        if not self._heads:
            size = min(max(map(width, self.labels.values()), default=0), _WIDEST_LABEL)
            for index, (key, label) in enumerate(self.labels.items()):
                styled = click.style(label, fg=_PALETTE[index % len(_PALETTE)])
                self._heads[key] = pad(styled if self._colour else label, size)
        return self._heads.get(owner, owner)


class PlainView(LogView):
    """The services' own text alone."""

    def __init__(self, labels: Mapping[str, str], whole: bool) -> None:
        super().__init__(labels)
        self._whole = whole  # no filter, so the rest of a partial line is sure to follow
        self._open_line: tuple[str, Stream] | None = None

    def render(self, chunk: LogChunk) -> bytes:
        if chunk.role is Role.NOTICE:
            warn(f"{self.labels[chunk.owner]}: {chunk.text.decode().strip()}")
            return b""
        text, source = self._text_of(chunk), (chunk.owner, chunk.stream)
        if self._open_line != source:
            text = text.removeprefix(b"\r")
            if source in self._unfinished:  # another's line came between, and ended this one
                text = text.removeprefix(b"\n")
        self._unfinished.discard(source)
        if chunk.partial and self._whole:
            self._unfinished.add(source)
        if not text:
            return b""
        if self._open_line not in (None, source):
            text = b"\n" + text
        self._open_line = source if source in self._unfinished else None
        return text[:-1] if self._open_line else text


class JsonView(LogView):
    def render(self, chunk: LogChunk) -> bytes:
        records = chunk.records(self.labels[chunk.owner])
        return "".join([json.dumps(record) + "\n" for record in records]).encode()
