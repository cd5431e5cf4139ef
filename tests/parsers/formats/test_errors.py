import random
from pathlib import Path

import pytest

from runeya.core.logs import patterns
from runeya.core.logs.ansi import strip_text_escapes
from runeya.core.logs.levels import Level
from runeya.parsers.formats import errors
from runeya.parsers.formats.classifier import Classifier
from runeya.parsers.formats.errors import ErrorSpotter, TroubleReader, may_reach
from runeya.parsers.formats.level_names import LEVEL_OF_NAME
from runeya.parsers.formats.table import format_of

REAL = [
    line
    for path in sorted(Path(__file__).with_name("samples").rglob("*.txt"))
    for line in path.read_text().splitlines()
]
NAMED = [
    layout.replace("@", spelling)
    for name in LEVEL_OF_NAME
    for spelling in (name, name.upper())
    for layout in ("@: x", "app @ x", "[@] x", " @ x", "level=@", '{"level":"@"}', '{"lvl":"@"}')
]
RECORDS = [
    *(f'{{"t":1,"level":{level},"msg":"a"}}' for level in ('"error"', '"info"', 20, 50, 60)),
    *(f'10.0.0.1 - - [25/Dec/2026:09:00:00 +0000] "GET / HTTP/1.1" {s} 5' for s in (200, 404, 502)),
]
WRAPPERS = ["[1] ", "[api] ", "web:dev: ", "apps/web dev: ", "db-1  | ", "10:00:00 web.1 | "]
ODD = [
    '{"level":"50","msg":"quoted"}',
    '{"a":1,"level":"30","msg":"an error, but quoted"}',
    "  ✓ handles error responses (3 ms)",
    '{"level":"\\u0065rror"}',
    '{"a":{},"level" :\t55}',
    '{"level":30,"level":50}',
    "level=50 msg=x",
    "ER\x1b[1mROR split by a colour",
    "\t thread 'a' has overflowed its stack",
    "INFO::Error: x",
    'INFO - "GET / HTTP/1.1" 500',
    "2026-12-25 09:00:00 INFO [1] ERROR:  x",
    "F1225 09:00:00.000000 1 a.go:1] bye",
    "/é/a.mjs:1",
    "bin/rails aborted!",
    "  --> GET /a 500 3ms",
    "/usr/bin/env: 'node': No such file or directory",
    "Killed",
    '{"error":NaN}',
    '{"a":{},"level":  55}',
    '{"a":{},"level": \t"55"}',
    '{"error": "x"}',
    '{"error":null,"err":"x"}',
    "err: at the very start",
    "GET /a 500",
    "/a.js:1\u00a0",
    "    at a (/a.js:1:1)",
    "  \u00a0",
    "",
    " ",
]


@pytest.fixture(autouse=True)
def busy():
    """Have the clues compiled, as in a flood."""
    for warnings in (False, True):
        errors._clues(warnings).expect(2**20)


def jumble(seed):
    """Runs of real lines, odd ones, and halves of two spliced together."""
    chance = random.Random(seed)
    lines = []
    while len(lines) < 600:
        start = chance.randrange(len(REAL))
        prefix = "".join(chance.choices(WRAPPERS, k=chance.choice([0, 0, 0, 1, 1, 2])))
        lines += [prefix + line for line in REAL[start : start + chance.randrange(12)]]
        lines += chance.choices(RECORDS, k=chance.choice([0, 0, 3]))
        first, second = (chance.choice(chance.choice([REAL, NAMED, ODD])) for _ in range(2))
        lines += [first[: chance.randrange(60)] + second[chance.randrange(8) :], first, second]
    return lines


def chunk(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def starts(lines, level):
    classifier = Classifier()
    readings = (classifier.read(strip_text_escapes(line)) for line in lines)
    return [i for i, r in enumerate(readings) if r.level in level.and_worse() and not r.continues]


@pytest.mark.parametrize("seed", range(20))
def test_the_spotter_agrees_with_the_classifier_wherever_chunks_are_cut(seed, monkeypatch):
    if seed % 4 == 0:  # as in a quiet log
        monkeypatch.setattr(errors, "_clues", lambda _: patterns.PatternSet(list))
    lines, chance = jumble(seed), random.Random(seed)
    expected = starts(lines, Level.ERROR)
    assert expected
    for longest in (1, 7, 5000):
        spotter, found, start = ErrorSpotter(), [], 0
        while start < len(lines):
            end = start + chance.randint(1, longest)
            found += [start + index for index in spotter.scan(chunk(lines[start:end]))]
            start = end
        assert found == expected


@pytest.mark.parametrize("level", [Level.WARN, Level.ERROR, Level.FATAL])
def test_a_search_by_level_gets_the_lines_that_the_classifier_gives_that_level(level):
    lines, classifier = [line for seed in range(4) for line in jumble(seed)], Classifier()
    levels = [classifier.read(strip_text_escapes(line)).level for line in lines]
    found = TroubleReader(level, fields=False).scan(chunk(lines))
    wanted = {index: each for index, each in enumerate(levels) if each in level.and_worse()}
    assert {index: reading.level for index, _, reading in found} == wanted


@pytest.mark.parametrize("level", list(Level))
def test_may_reach_never_rules_out_a_line_that_reaches_the_level(level):
    reaching = [line for line in REAL + NAMED + ODD + jumble(99) if starts([line], level)]
    assert reaching
    assert [line for line in reaching if not may_reach(chunk([line]), level)] == []


def test_a_line_is_found_in_a_flood_that_has_no_other_characters():
    by_format = {row.name: line for line in REAL if (row := format_of(line))}
    lines = [*by_format.values(), *ODD, *NAMED[::7], "an Exception: x"]
    lines += [prefix + "Killed" for prefix in (*WRAPPERS, "web:dev: [1] ")]
    reaching = [line for line in lines if starts([line], Level.WARN)]
    assert len(reaching) > 50
    for line in reaching:
        level = Level.ERROR if starts([line], Level.ERROR) else Level.WARN
        assert may_reach(chunk(["0" * 3000, line]), level), line


@pytest.mark.parametrize(
    "line",
    [
        "listening on port 3000",
        " GET /cart 200 in 500ms",
        "[api] job 500 done",
        '{"level":30,"time":1,"msg":"ok"}',
        '{"level":"info","error":null}',
        "2026-12-25 09:00:00,000 \x1b[32mINFO\x1b[0m finished with 0 errors",
        '127.0.0.1 - - [25/Dec/2026:09:00:00 +0000] "GET /errors HTTP/1.1" 200 5',
    ],
)
def test_a_calm_flood_is_not_read_line_by_line(line, monkeypatch):
    seen, read = [], Classifier.read
    monkeypatch.setattr(Classifier, "read", lambda *call: seen.append(call[1]) or read(*call))
    flood = chunk([line] * 1000)
    assert not may_reach(flood, Level.WARN)
    assert list(ErrorSpotter().scan(flood + b"ERROR boom\n" + flood)) == [1000]
    assert len(seen) == 2


def test_an_empty_chunk_has_no_errors():
    assert ErrorSpotter().scan(b"") == {}
