"""Conditions on JSON lines against the classifier, which reads every line whole."""

import random

import pytest
from fixtures.log_store import put, read, writer

from runeya.core.logs.ansi import strip_text_escapes
from runeya.core.logs.chunk import LogChunk, Stream
from runeya.parsers.formats.classifier import Classifier
from runeya.parsers.search.json_filter import JsonFilter
from runeya.parsers.search.matcher import Condition

KEYS = ['"ms"'] * 6 + ['"m\\u0073"', '"a"', '"a.ms"', '"level"', '"k:12:"', '"é"', '"q\\""']
VALUES = [
    *map(str, range(0, 300, 25)),
    *("150.0", "1.5e2", "-0", "1e999", "NaN", "9" * 30, "9" * 5000, "true", "null", "01", "[200]"),
    *('"200"', '"error"', '"a ms=200 b"', '"\\ud800"', '"\t"', '"\\x"', '"\x1b[1m200"', '"é"'),
    *('{"ms":200}', '{"ms":1,"ms":175}', "[" * 70 + "]" * 70, "[" * 1500 + "]" * 1500, '{"ms":'),
]
OTHERS = [
    *("", "ms=200", '[api] {"ms":200}', ' {"ms":200}', '{"ms":200} {"ms":1}', "{}", "200"),
    *("/srv/a.js:1", "rake aborted!", "___ test_a ___", 'Exception in thread "a" x', "ERROR x"),
]
CONDITIONS = ["ms>150", "ms<=150", "ms=200", "ms!=0", "ms~e", "a.ms>150", "ms>a", "é>1", 'q">1']


def line_from(dice):
    if dice.random() < 0.25:
        return dice.choice(OTHERS)
    members = (f"{dice.choice(KEYS)}:{dice.choice(VALUES)}" for _ in range(dice.randint(1, 3)))
    return "{" + ",".join(members) + dice.choice(["}"] * 9 + ["} ", ",}"])


@pytest.mark.parametrize("seed", range(2))
def test_conditions_find_the_lines_whose_fields_meet_them(tmp_path, seed):
    dice, log, classifier, fields = random.Random(seed), writer(tmp_path / "a"), Classifier(), []
    while len(fields) < 1000:
        lines = [line_from(dice) for _ in range(dice.choice([1, 2, 30]))]
        if dice.random() < 0.1:  # nothing but sound objects
            lines = [f'{{"ms":{dice.choice(VALUES[:15])}}}' for _ in range(8)]
        put(log, *lines)
        fields += [classifier.read(strip_text_escapes(line)).fields for line in lines]
    for where in [*zip(CONDITIONS), ("ms>0", "ms<200"), ("level>0", "ms>0"), ("a.ms>0", "ms>0")]:
        conditions = list(map(Condition, where))
        wanted = [seq for seq, f in enumerate(fields, 1) if all(c.holds(f) for c in conditions)]
        assert wanted
        assert [row["seq"] for row in read(log.folder, where=where)] == wanted, where


def test_only_the_first_of_a_run_of_objects_is_left_to_the_classifier():
    sieve, text = JsonFilter([Condition("ms>1")]), b'{"ms":2}\n{"ms":1}\n{"ms":3}\n'
    chunks = [LogChunk("a", seq, 3, 0, Stream.STDOUT, text) for seq in (1, 4)]
    assert [sieve.sift(chunk, range(3)) for chunk in chunks] == [([2], [0]), ([0, 2], [])]
