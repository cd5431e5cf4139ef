"""Searches against a naive model that reads every line."""

import json
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest
from fixtures.log_store import put, query, read, records, texts, writer

from runeya.core.errors import BadRequest
from runeya.core.logs import stored
from runeya.core.logs.ansi import strip_text_escapes
from runeya.core.logs.chunk import Role, Stream
from runeya.core.logs.levels import LEVEL_OF_MARK, Level
from runeya.parsers.formats.classifier import Classifier
from runeya.parsers.search import histogram as histograms
from runeya.parsers.search.histogram import histogram
from runeya.parsers.search.matcher import Condition
from runeya.parsers.search.reader import LogReader

SAMPLES = sorted((Path(__file__).parents[2] / "parsers" / "formats" / "samples").glob("*.txt"))
OWNERS = ("a", "b")
CHOICES = {
    "text": ["GET", "e", "quiet 7", "É", "rewritten", "nowhere"],
    "pattern": [r"^\s+at ", r"\d{3}$", "(?i)error", "qu(i|x)et 1", "^$"],
    "ignore_case": [True],
    "level": list(Level),
    "streams": [(Stream.STDERR,), (Stream.STDOUT, Stream.SYSTEM)],
    "where": [("status=500",), ("status>=400", "method=GET"), ("n=3",), ("msg~conn",), ("n!=3",)],
    "raw": [True],
}


def source(chance):
    while True:
        yield from chance.choice(SAMPLES).read_text().split("\n")[:-1]
        yield from (f"quiet \x1b[1m{n}\x1b[0m é" for n in range(chance.choice([0, 5, 260])))


def write_some(folder, chance):
    """Returns the lines as they should read, with parsers and without."""
    log, ts = writer(folder, max_bytes=2**20), 10**15
    sources = {stream: source(chance) for stream in Stream}
    classifiers, model = defaultdict(Classifier), {False: [], True: []}
    while log.next_seq < 1500:
        ts += chance.choice([0, 400, 3000])
        stream = chance.choices(list(Stream), [8, 6, 1])[0]
        before = [next(sources[stream]) for _ in range(chance.choice([1, 2, 3, 12]))]
        after, marks, fields, notes = before, "-" * len(before), [None] * len(before), {}
        if stream is Stream.SYSTEM:
            marks = chance.choice("-iwe") * len(before)
            notes = {"marks": marks.encode()}
        elif chance.random() < 0.1:
            after = [chance.choice([line, line, f"rewritten {line}"]) for line in before]
            marks = "".join(chance.choices("----iwef_E", k=len(before)))
            fields = [chance.choice([None, {"n": chance.randrange(5)}]) for _ in before]
            notes = {
                "marks": marks.encode(),
                "raw": "".join(f"{line}\n" for line in before).encode(),
                "fields": "".join(f"{json.dumps(f) if f else ''}\n" for f in fields).encode(),
            }
        for raw, lines in ((False, after), (True, before)):
            for index, line in enumerate(map(strip_text_escapes, lines)):
                own, mark = stream is Stream.SYSTEM, marks[index]
                level, found, _ = (None,) * 3 if own else classifiers[raw, stream].read(line)
                if own or not raw:
                    level, found = LEVEL_OF_MARK.get(ord(mark), level), fields[index] or found
                row = {"service": folder.name, "seq": log.next_seq + index, "ts": ts // 1000}
                row |= {"stream": stream, "level": level, "text": line, "fields": found}
                model[raw] += [(ts, row)] if raw or mark not in "_E" else []
        put(log, *after, ts=ts, stream=stream, **notes)
    return model


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    logs, chance = tmp_path_factory.mktemp("logs"), random.Random(1)
    models = [write_some(logs / owner, chance) for owner in OWNERS]
    merged = {raw: sorted(models[0][raw] + models[1][raw], key=lambda e: e[0]) for raw in (0, 1)}
    return logs, {raw: [row for _, row in rows] for raw, rows in merged.items()}


def passes(row, asked):
    wanted, owner = asked.filter, row["service"]
    flags = re.IGNORECASE * wanted.ignore_case
    return (
        asked.start.get(owner, 0) <= row["seq"] < asked.stop.get(owner, 10**9)
        and (wanted.since or 0) <= row["ts"] <= (wanted.until or 10**18)
        and row["stream"] in (wanted.streams or Stream)
        and (not wanted.level or row["level"] in wanted.level.and_worse())
        and re.search(re.escape(wanted.text), row["text"], flags)
        and re.search(wanted.pattern, row["text"], flags)
        and all(Condition(each).holds(row["fields"]) for each in wanted.where)
    )


def expected(rows, asked):
    found = [row for row in rows if passes(row, asked)]
    found = found[: asked.first] if asked.last is None else found[::-1][: asked.last][::-1]
    matches = {(row["service"], row["seq"]) for row in found}
    near = {(o, seq + d) for o, seq in matches for d in range(-asked.context, asked.context + 1)}
    return [
        row if key in matches else row | {"context": True}
        for row in rows
        if (key := (row["service"], row["seq"])) in near
        and row["stream"] in (asked.filter.streams or Stream)
    ]


@pytest.mark.parametrize("seed", range(2))
def test_any_search_finds_what_reading_every_line_would(store, seed, monkeypatch):
    logs, model = store
    chance, answered = random.Random(seed), 0
    monkeypatch.setattr(stored, "_BLOCK_BYTES", [300, 2**19][seed % 2])
    times = [row["ts"] for row in model[True]]
    for _ in range(50):
        options = {key: chance.choice(CHOICES[key]) for key in chance.sample(list(CHOICES), 2)}
        ranges = {
            "since": chance.choice(times),
            "until": chance.choice(times),
            "start": {"a": chance.randrange(1500)},
            "stop": {"a": chance.randrange(1500), "b": chance.randrange(1500)},
            chance.choice(["first", "last"]): chance.choice([0, 1, 7, 300]),
            "context": chance.choice([1, 4]),
        }
        options |= {key: value for key, value in ranges.items() if chance.random() < 0.3}
        asked = query(*OWNERS, annotate=chance.random() < 0.7, **options)
        with LogReader(logs, asked) as reader:
            found, wanted = records(reader.history()), expected(model[asked.filter.raw], asked)
        if not asked.annotate:
            blank = {"level": None, "fields": None}
            found, wanted = ([row | blank for row in rows] for rows in (found, wanted))
        assert found == wanted, asked
        answered += bool(found)
    assert answered > 10


@pytest.mark.parametrize(
    ("condition", "holds"),
    {
        "status=500": True,
        "status==500.0": True,
        "status!=500": False,
        "status>=60": True,
        "status<60": False,
        "user.name='Ann Lee'": True,
        "user.name~lee": True,
        "log.level=info": True,
        "ok=true": True,
        "id=12345678901234567891": False,
        "missing!=1": False,
    }.items(),
)
def test_conditions_compare_numbers_as_numbers_and_reach_into_objects(tmp_path, condition, holds):
    fields = {"status": 500, "user": {"name": "Ann Lee"}, "log.level": "info", "ok": True}
    put(writer(tmp_path / "a"), json.dumps(fields | {"id": 12345678901234567890}))
    assert len(read(tmp_path / "a", where=(condition,))) == holds


@pytest.mark.parametrize("options", [{"pattern": "("}, {"where": ("status",)}])
def test_a_bad_filter_is_refused_even_with_nothing_to_search(tmp_path, options):
    with pytest.raises(BadRequest) as caught:
        LogReader(tmp_path, query(**options))
    assert caught.value.field in options


def test_our_own_error_is_found_in_a_log_whose_words_are_all_calm(tmp_path):
    log = writer(tmp_path / "a")
    put(log, *["calm"] * 300)
    put(log, "gave up", stream=Stream.SYSTEM, marks=b"e")
    put(log, *["calm"] * 300)
    assert texts(log.folder, level=Level.ERROR) == ["gave up"]
    assert texts(log.folder, level=Level.WARN, raw=True, last=1) == ["gave up"]


def test_a_search_for_errors_gets_all_of_a_very_long_trace(tmp_path):
    log = writer(tmp_path / "a")
    trace = ["java.lang.StackOverflowError", *["\tat a.B.c(B.java:1)"] * 1024]
    for line in [*trace, "calm"]:
        put(log, line)
    assert texts(log.folder, level=Level.ERROR) == trace


def test_a_follower_gets_each_match_once_with_the_context_that_came_later(tmp_path):
    log = writer(tmp_path / "a")
    with LogReader(tmp_path, query("a", text="hit", context=1, follow=True)) as reader:
        seen = records(reader.history())
        for line in ("1", "2", "hit", "3", "4", "5", "hit", "hit", "6", "7"):
            put(log, line)
            while reader.cursors["a"] < log.next_seq:
                seen += records(reader.news(1))
    assert [row["text"] for row in seen] == ["2", "hit", "3", "5", "hit", "hit", "6"]


def test_a_follower_that_retention_overtook_is_told_how_much_it_missed(tmp_path):
    log = writer(tmp_path / "a", max_bytes=4000)
    put(log, "first")
    with LogReader(tmp_path, query("a", follow=True)) as reader:
        list(reader.history())
        for number in range(200):
            put(log, number)
        told, *rest = records(reader.news(1))
    assert told["notice"] and told["text"].startswith(f"{200 - len(rest)} lines were removed")
    assert [row["seq"] for row in rest] == list(range(202 - len(rest), 202))


def test_a_follower_that_may_skip_gets_the_newest_and_the_range_that_it_skipped(tmp_path):
    log = writer(tmp_path / "a")
    with LogReader(tmp_path, query("a", follow=True, burst=3)) as reader:
        list(reader.history())
        put(log, *range(100))
        skipped, *rest = reader.news(1)
        assert (skipped.role, skipped.seq, skipped.count) == (Role.SKIPPED, 1, 97)
        assert [row["text"] for row in records(rest)] == ["97", "98", "99"]
        put(log, "a", "b", "c")
        assert [(each.role, each.count) for each in reader.news(1)] == [(Role.MATCH, 3)]


@pytest.mark.parametrize(
    ("options", "bars"),
    [
        ({}, [[3, 1, 0], [0, 0, 0], [3, 0, 1]]),
        ({"streams": (Stream.STDERR,)}, [[0, 0, 0], [0, 0, 0], [3, 0, 1]]),
        ({"text": "R"}, [[1, 1, 0], [0, 0, 0], [1, 0, 1]]),
        ({"level": Level.ERROR}, [[0, 0, 0], [0, 0, 0], [2, 0, 1]]),
        ({"start": {"a": 3}, "stop": {"b": 1}}, [[1, 0, 0], [0, 0, 0], [0, 0, 0]]),
    ],
)
def test_a_histogram_counts_lines_warnings_and_errors_by_time(tmp_path, options, bars):
    put(writer(tmp_path / "a"), "INFO a", "WARN b", "c", ts=1_000_000)
    lines = ("ERROR d", "  detail", "e")
    put(writer(tmp_path / "b"), *lines, ts=1_029_000, stream=Stream.STDERR, errors=1)
    found = histogram(tmp_path, query("a", "b", "silent", buckets=3, **options))
    assert found == {"start": 1000, "width": 10, "bars": bars}


def test_a_large_logs_histogram_has_every_error_and_says_from_when_it_has_warnings(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(histograms, "_MOST_EXAMINED", 4)
    log = writer(tmp_path / "a")
    for ms in (1, 2, 3):
        put(log, "WARN a", "ERROR b", ts=ms * 1000, errors=1)
    found = histogram(tmp_path, query("a", buckets=3))
    assert (found["bars"], found["levelledFrom"]) == ([[2, 0, 1], [2, 1, 1], [2, 1, 1]], 2)
