"""Searches that use the index, against the classifier reading every line."""

import random
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from fixtures.log_store import read

from runeya.agent.logs.lines import Cut
from runeya.agent.logs.recorder import Recorder
from runeya.agent.logs.writer import Position
from runeya.core.clock import epoch_us
from runeya.core.logs import stored
from runeya.core.logs.ansi import strip_text_escapes
from runeya.core.logs.chunk import Stream
from runeya.core.logs.levels import Level
from runeya.core.logs.masking import Masker
from runeya.core.protocol.spec import LogSettings
from runeya.parsers.formats import errors
from runeya.parsers.formats.classifier import Classifier

SAMPLES = sorted((Path(__file__).parents[2] / "parsers" / "formats" / "samples").rglob("*.txt"))
STACK = SimpleNamespace(
    masker=Masker(()),
    log_settings=LogSettings(max_bytes=2**20),
    counters_changed=lambda *_: None,
    errors_came=lambda *_: None,
)


def source(chance):
    while True:
        yield from chance.choice(SAMPLES).read_text().splitlines()
        yield from (f"quiet \x1b[1m{n}\x1b[0m é" for n in range(chance.choice([0, 5, 260])))


async def record(folder, seed):
    """Store samples in several segments, with a change of agent. Give each line's level, by seq."""
    chance, levels, classifiers = random.Random(seed), {}, defaultdict(Classifier)
    sources = {stream: source(chance) for stream in (Stream.STDOUT, Stream.STDERR)}
    for end in (5000, 9000):
        recorder = Recorder(folder, STACK)
        while (seq := recorder.writer.next_seq) < end:
            stream = chance.choice(list(sources))
            lines = [next(sources[stream]) for _ in range(chance.choice([1, 2, 12, 90]))]
            for at, line in enumerate(map(strip_text_escapes, lines), seq):
                levels[at] = classifiers[stream].read(line).level
            text = "\r" * (chance.random() < 0.1) + "".join(f"{line}\n" for line in lines)
            await recorder.record(Cut(text.encode(), False, 0), stream, epoch_us(), Position())
            if chance.random() < 0.03:
                await recorder.record_own("started", Level.INFO, epoch_us())
    return levels


def found(folder, level=Level.ERROR, **options):
    return {each["seq"]: each["level"] for each in read(folder, level=level, **options)}


def among(levels, level=Level.ERROR):
    return {seq: each for seq, each in levels.items() if each in level.and_worse()}


@pytest.mark.parametrize("seed", range(6))
async def test_a_search_by_level_finds_the_same_with_the_index(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(stored, "_BLOCK_BYTES", [300, 2**19][seed % 2])
    levels = await record(folder := tmp_path / "web", seed)
    assert len(list(folder.glob("*.errors"))) > 2
    for level in (Level.WARN, Level.ERROR, Level.FATAL):
        assert found(folder, level) == among(levels, level)
    assert found(folder, annotate=True) == among(levels)


async def test_the_index_spares_the_search_for_clues(tmp_path, monkeypatch):
    await record(folder := tmp_path / "web", 0)
    searched, suspects = [], errors._Suspects
    monkeypatch.setattr(
        errors, "_Suspects", lambda text, **more: searched.append(text) or suspects(text, **more)
    )
    assert found(folder)
    assert sum(map(len, searched)) < sum(each.stat().st_size for each in folder.glob("*.log")) / 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2 + 1],
        lambda data: data[:32] + bytes(len(data) - 32),
        lambda data: data + data[32:],
        lambda data: b"0.0.1".ljust(28, b"\0") + data[28:32] + bytes(b ^ 1 for b in data[32:]),
    ],
    ids=["empty", "cut", "blank", "doubled", "of another release"],
)
async def test_an_index_that_is_not_sound_changes_no_result(tmp_path, damage):
    levels = await record(folder := tmp_path / "web", 1)
    for path in folder.glob("*.errors"):
        path.write_bytes(damage(path.read_bytes()))
    assert found(folder) == among(levels)
