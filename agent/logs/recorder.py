"""Parses whole lines, masks what a parser changed, counts errors, and stores the chunk."""

import asyncio
import logging
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Protocol

from ...core.clock import epoch_us
from ...core.errors import RuneyaError
from ...core.logs.ansi import strip_escapes
from ...core.logs.chunk import Stream, count_lines
from ...core.logs.levels import NO_MARK, Level
from ...core.logs.masking import Masker
from ...core.logs.parsed_fields import mask_fields
from ...core.logs.stored import NO_END, StoredLog, count_of
from ...core.protocol.control import ErrorBurst
from ...core.protocol.spec import LogSettings, ParserSource
from ...core.removal import PAUSE_S, BeingRemoved, FolderHandle
from ...parsers.formats.errors import ErrorSpotter
from ...parsers.sandbox.host import Batch, ParserHost
from .lines import Cut
from .probe_lines import NOTICE, ProbeLines
from .writer import Chunk, LogWriter, Position

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_LAST_ERROR_SECONDS = 30  # an older error is not taken for the cause of a crash
_TRACEBACK = b"Traceback (most recent"


class ErrorTally:
    def __init__(self, report: Callable[[ErrorBurst], None]) -> None:
        self.total = 0  # since the last start that was asked for
        self._report = report
        self._burst: ErrorBurst | None = None
        self._pause = _FIRST_PAUSE
        self._timer: asyncio.TimerHandle | None = None
        self._last: ErrorBurst | None = None
        self._last_at = 0.0
        self._last_stream = Stream.STDERR

    def add(self, count: int, seq: int, first_line: str) -> None:
        self.total += count
        burst = self._burst or ErrorBurst(0, seq, first_line)
        self._burst = replace(burst, count=burst.count + count)
        if not self._timer:
            self._pause = _FIRST_PAUSE
            self._wait()

    def note_last(self, seq: int, headline: str, stream: Stream) -> None:
        self._last = ErrorBurst(0, seq, headline)
        self._last_at, self._last_stream = time.monotonic(), stream

    def read_on(self, text: bytes, stream: Stream) -> None:
        """Finish a Python traceback whose exception comes in a later chunk than its first line."""
        last = self._last
        if last and stream is self._last_stream and last.text.startswith(_TRACEBACK.decode()):
            self._last = replace(last, text=_headline(last.text.encode() + b"\n" + text, 0))
            if self._burst and self._burst.seq == last.seq:
                self._burst = replace(self._burst, text=self._last.text)

    def take_last(self) -> ErrorBurst | None:
        """Give the error that came just before a crash, with the count of those not yet told."""
        last, self._last = self._last, None
        if not last or time.monotonic() - self._last_at > _LAST_ERROR_SECONDS:
            return None
        untold, self._burst = self._burst, None
        return replace(last, count=untold.count if untold else 0)

    def reset(self) -> None:
        self.total, self._last = 0, None

    def _wait(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._pause, self._close_burst)

    def _close_burst(self) -> None:
        burst, self._burst, self._timer = self._burst, None, None
        if burst:
            self._report(burst)
            self._pause = min(self._pause * 2, _LONGEST_PAUSE)
            self._wait()


# What a log is missing and has yet to say so.
#
# It is kept in the names of empty files, which outlive every daemon and fit on a full disk.
#
#     unfinished     a run's output may still be with the keeper
#     owed-12-28-1   12 lines were dropped for errno 28; the 1 says that a run was also cut short

_UNFINISHED = "unfinished"
_OWED = re.compile(r"owed-(\d{1,18})-(\d{1,4})-([01])")
_CUT_SHORT = "the keeper died during the last run, so its last lines may be missing"


class Losses:
    def __init__(self, writer: LogWriter) -> None:
        self.dropped = 0
        self.cut_short = False
        self._writer = writer
        self._errno = 0
        self._name: str | None = None
        names: list[str] = []
        with suppress(OSError):
            names = os.listdir(writer.folder)
        self.unfinished = _UNFINISHED in names
        if found := next(filter(None, map(_OWED.fullmatch, names)), None):
            self._name, self.cut_short = found[0], found[3] == "1"
            self.dropped, self._errno = int(found[1]), int(found[2])

    @property
    def _folder(self) -> Path:
        return self._writer.folder

    def __bool__(self) -> bool:
        return bool(self.dropped or self.cut_short)

    @property
    def notice(self) -> str:
        trouble = os.strerror(self._errno).lower()
        drops = f"{count_of(self.dropped)} dropped because the log could not be written: {trouble}"
        return "; ".join([drops] * bool(self.dropped) + [_CUT_SHORT] * self.cut_short)

    def begin_run(self) -> None:
        self.unfinished = True
        self._touch(_UNFINISHED)

    def restore_marker(self) -> None:
        """Mark a run as unfinished again, in a log that was deleted under it."""
        if self.unfinished:
            self._touch(_UNFINISHED)

    def end_run(self, whole: bool) -> None:
        if self.unfinished and not whole:
            self.cut_short = True
            self._save()
        self.unfinished = False
        with suppress(OSError):
            os.unlink(self._folder / _UNFINISHED)

    def drop(self, lines: int, error: OSError) -> None:
        self.dropped, self._errno = self.dropped + lines, error.errno or 0
        self._save()

    def told(self) -> None:
        self.dropped, self.cut_short = 0, False
        if self._name:
            with suppress(OSError):
                os.unlink(self._folder / self._name)
        self._name = None

    def _save(self) -> None:
        before, self._name = self._name, f"owed-{self.dropped}-{self._errno}-{self.cut_short:d}"
        with suppress(OSError):
            if before:
                return os.rename(self._folder / before, self._folder / self._name)
        return self._touch(self._name)

    def _touch(self, name: str) -> None:
        with suppress(OSError):  # then it is in memory alone
            os.close(os.open(self._writer.prepare_folder() / name, os.O_WRONLY | os.O_CREAT, 0o600))


_log = logging.getLogger(__name__)
_ERROR_MARKS = b"ef"
_SAMPLE_LENGTH = 500
_LONGEST_TRACE = 200  # lines


class LogContext(Protocol):
    """What recording needs of a stack."""

    @property
    def masker(self) -> Masker: ...
    @property
    def log_settings(self) -> LogSettings: ...
    @property
    def parsers(self) -> ParserHost: ...
    def label_of(self, owner: str) -> str: ...
    def counters_changed(self, owner: str) -> None: ...
    def errors_came(self, owner: str, burst: ErrorBurst) -> None: ...


class Recorder:
    def __init__(self, folder: Path, context: LogContext) -> None:
        self.writer = LogWriter(folder, FolderHandle.of(folder.parent.parent))
        self.errors = ErrorTally(lambda burst: context.errors_came(folder.name, burst))
        self.losses = Losses(self.writer)
        self.dropped = self.losses.dropped  # and all since the agent started
        self.probe_lines = ProbeLines()
        self._owner = folder.name
        self._context = context
        self._spotters: dict[Stream, ErrorSpotter] = defaultdict(ErrorSpotter)

    def recount_errors(self, since_seq: int) -> None:
        entries = StoredLog(self.writer.folder).entries(since_seq, NO_END)
        with suppress(OSError, RuneyaError):  # an unreadable log must not prevent adoption
            self.errors.total = sum(e.errors for e in entries if e.stream < 2)

    async def record(self, cut: Cut, stream: Stream, ts: int, position: Position) -> None:
        chunk = Chunk(ts, stream, cut.text, count_lines(cut.text), cut.partial)
        notices: Sequence[str] = ()
        settings = self._context.log_settings
        if ids := settings.chains.get(self._owner):
            chain = [settings.parsers[each] for each in ids if each in settings.parsers]
            chunk, notices = await self._parse(chunk, chain)
        spotted, folded = self._spot(chunk), self.probe_lines.folded
        errors = _with_verdicts(spotted, chunk.marks)
        chunk = chunk if chunk.marks else chunk._replace(error_starts=list(spotted.values()))
        chunk = self.probe_lines.mark(chunk, errors)
        self.errors.read_on(chunk.text, stream)
        if await self._store(chunk._replace(errors=len(errors)), position) and errors:
            seq = self.writer.next_seq - chunk.lines
            self.errors.add(len(errors), seq + errors[0], _headline(chunk.text, errors[0]))
            tail = _last_lines(chunk.text, chunk.lines - errors[-1])
            self.errors.note_last(seq + errors[-1], _headline(tail, 0), stream)
            self._context.counters_changed(self._owner)
        if self.probe_lines.folded and not folded:
            await self.record_own(NOTICE, None, ts)
        for notice in notices:
            await self.record_own(notice, Level.WARN, ts)

    async def record_own(self, text: str, level: Level | None, ts: int) -> None:
        """A line of ours, among the service's."""
        data = self._context.masker.mask_text(text).replace("\r", "").encode() + b"\n"
        await self._store(_own_chunk(data, level, ts), self.writer.position)

    def tell_of_losses(self) -> None:
        """Raises OSError until the disk takes lines again."""
        if self.losses:
            chunk = _own_chunk(f"{self.losses.notice}\n".encode(errors="replace"), Level.WARN, 0)
            self.writer.append(chunk._replace(tells_of_drops=True), self.writer.position)
            self.losses.told()

    async def _parse(self, chunk: Chunk, chain: list[ParserSource]) -> tuple[Chunk, list[str]]:
        context = self._context
        redraw = b"\r" * chunk.text.startswith(b"\r")  # our own sign, and no part of the text
        batch = Batch(
            owner=str(self.writer.folder),
            label=context.label_of(self._owner),
            stream=chunk.stream.value,
            timestamp_ms=chunk.ts // 1000,
            first_seq=self.writer.next_seq,
            text=chunk.text.removeprefix(redraw),
        )
        parsed = await context.parsers.parse(batch, chain)
        chunk = chunk._replace(
            marks=parsed.marks, fields=mask_fields(parsed.fields, context.masker)
        )
        if parsed.text is not None:
            text = redraw + context.masker.mask_lines(parsed.text)
            chunk = chunk._replace(text=text, raw=chunk.text)
        return chunk, parsed.notices

    def _spot(self, chunk: Chunk) -> dict[int, int]:
        if chunk.marks and NO_MARK not in chunk.marks:
            self._spotters.pop(chunk.stream, None)  # these lines may have ended its open record
            return {}
        return self._spotters[chunk.stream].scan(chunk.text.removeprefix(b"\r"))

    async def _store(self, chunk: Chunk, position: Position) -> bool:
        settings = self._context.log_settings
        self.writer.max_bytes, self.writer.max_age_days = settings.max_bytes, settings.max_age_days
        segment = self.writer.segment_began
        try:
            while True:
                with suppress(BeingRemoved):
                    self.tell_of_losses()
                    self.writer.append(chunk, position)
                    if self.writer.segment_began != segment:
                        self.losses.restore_marker()
                    return True
                await asyncio.sleep(PAUSE_S)
        except OSError as error:  # the service must run on, so its lines give way
            self.losses.drop(chunk.lines, error)
            if not self.dropped:
                _log.warning("Dropping lines of %s: %s", self._owner, error)
        self.dropped += chunk.lines
        self._context.counters_changed(self._owner)
        return False


def _with_verdicts(spotted: Iterable[int], marks: bytes) -> list[int]:
    """A parser's verdict beats ours, and a line that it hides is no error."""
    found = [index for index in spotted if not marks or marks[index] == NO_MARK]
    if any(mark in marks for mark in _ERROR_MARKS):
        found += [index for index, mark in enumerate(marks) if mark in _ERROR_MARKS]
    return sorted(found)


def _own_chunk(text: bytes, level: Level | None, ts: int) -> Chunk:
    lines = text.count(b"\n")
    marks = level[0].encode() * lines if level else b""
    return Chunk(
        ts or epoch_us(), Stream.SYSTEM, text, lines, errors=level is Level.ERROR, marks=marks
    )


def _last_lines(text: bytes, count: int) -> bytes:
    return b"\n".join(text.rsplit(b"\n", count + 1)[-count - 1 :])


def _headline(text: bytes, index: int) -> str:
    """The line that tells most about the error at `index`: in a Python traceback, its last."""
    lines = map(strip_escapes, islice(BytesIO(text), index, index + _LONGEST_TRACE))
    if (line := next(lines)).startswith(_TRACEBACK):
        line = next((each for each in lines if each[:1].strip()), line)
    return line.decode(errors="replace").removesuffix("\n")[:_SAMPLE_LENGTH]
