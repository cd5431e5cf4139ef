"""What a parser would make of some lines, found out without storing anything."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from ....core.clock import epoch_ms
from ....core.logs.ansi import strip_escapes
from ....core.logs.chunk import SOFT_NEWLINE, Reading, Stream
from ....core.logs.levels import HIDDEN_MARKS, Level
from ....core.logs.masking import Masker
from ....core.logs.parsed_fields import mask_fields
from ....core.protocol.spec import ParserSource
from ....core.protocol.wire import Wire
from ....parsers.formats.classifier import Classifier
from ....parsers.sandbox.host import Batch, Parsed, ParserHost
from ....parsers.sandbox.syntax import find_faults
from ....parsers.verdicts import with_verdicts

_BATCH_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class PreviewedLine(Wire):
    """`level` and `fields` are the parser's, or else the built-in ones."""

    before: str
    after: str
    level: Level | None
    fields: dict[str, Any] | None
    hidden: bool


@dataclass(frozen=True, slots=True)
class Fault(Wire):
    """Why the code does not load."""

    message: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Preview(Wire):
    """With a fault, every line is as it was."""

    lines: tuple[PreviewedLine, ...] = ()
    notices: tuple[str, ...] = ()
    fault: Fault | None = None


async def preview(
    source: ParserSource, lines: Sequence[tuple[str, Stream]], label: str, masker: Masker
) -> Preview:
    """A line out for each line in, with no colours and no secrets. System lines are not parsed."""
    shown: list[PreviewedLine] = []
    notices: list[str] = []
    classifiers: dict[Stream, Classifier] = defaultdict(Classifier)
    async with ParserHost() as host:
        for stream, text in _batches(lines, masker):
            batch = Batch("preview", label, stream.value, epoch_ms(), len(shown) + 1, text)
            parsed = await host.parse(batch, () if stream is Stream.SYSTEM else (source,))
            shown += _compare(text, parsed, classifiers[stream], masker)
            notices += map(masker.mask_text, parsed.notices)
        has_run = host.worker_pid is not None
    if (notices or not has_run) and (fault := (await find_faults([source])).get(source.id)):
        return Preview(tuple(shown), fault=Fault(masker.mask_text(fault.message), fault.line))
    return Preview(tuple(shown), tuple(notices))


def _batches(lines: Sequence[tuple[str, Stream]], masker: Masker) -> Iterator[tuple[Stream, bytes]]:
    for stream, run in groupby(lines, itemgetter(1)):
        joined = "".join(text.replace("\n", SOFT_NEWLINE) + "\n" for text, _ in run)
        text = strip_escapes(masker.mask_lines(joined.encode(errors="replace")))
        start = 0
        while start < len(text):
            end = text.find(b"\n", start + _BATCH_BYTES) + 1 or len(text)
            yield stream, text[start:end]
            start = end


def _compare(
    text: bytes, parsed: Parsed, classifier: Classifier, masker: Masker
) -> Iterator[PreviewedLine]:
    before = _split(text)
    after = before if parsed.text is None else _split(masker.mask_lines(parsed.text))
    fields = mask_fields(parsed.fields, masker).split(b"\n")[:-1]
    readings: list[Reading] = list(map(classifier.read, after))
    for index, (level, found, _) in enumerate(with_verdicts(readings, parsed.marks, fields)):
        old, new = (each[index].replace(SOFT_NEWLINE, "\n") for each in (before, after))
        hidden = bool(parsed.marks) and parsed.marks[index] in HIDDEN_MARKS
        yield PreviewedLine(old, new, level, found, hidden)


def _split(text: bytes) -> list[str]:
    return strip_escapes(text).decode(errors="replace").split("\n")[:-1]
