import json
import random
from contextlib import suppress

import pytest

from runeya.controller.state.store.json_reader import key_lines, parse_json
from runeya.controller.state.store.json_writer import Layout, render_value
from runeya.controller.state.store.text_files import decode_text
from runeya.core.errors import InvalidState

TRICKY = ["//", "/*", "*/", "#", ",]", ",}", '"', "\\", "é", "\n", "\xa0", "“", "{", "a"]


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices(TRICKY, k=rng.randrange(4)))

    kind = rng.randrange(4 if depth < 4 else 2)
    if kind < 2:
        return text() if kind else rng.choice([None, True, 7, -1.5])
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 2 else {text(): item for item in items}


def sloppy(rng, value):
    def gap():
        return rng.choice(["", " ", "\n", ' // a "note\n', "/* ,] */", "# x\n", "\xa0"])

    if isinstance(value, dict):
        ends, items = "{}", [f"{json.dumps(k)}{gap()}:{sloppy(rng, v)}" for k, v in value.items()]
    elif isinstance(value, list):
        ends, items = "[]", [sloppy(rng, item) for item in value]
    else:
        return gap() + json.dumps(value, ensure_ascii=False) + gap()
    return ends[0] + ",".join(items) + rng.choice(["", ","] if items else [""]) + gap() + ends[1]


def test_comments_and_trailing_commas_never_change_a_value():
    rng = random.Random(1)
    for _ in range(500):
        value = [random_value(rng)]
        assert parse_json(sloppy(rng, value), "f").value == value


def test_damaged_text_is_read_or_refused_but_never_crashes():
    rng = random.Random(2)
    for _ in range(1000):
        text = sloppy(rng, [random_value(rng)])
        cut = rng.randrange(len(text))
        with suppress(InvalidState):
            parse_json(text[:cut] + rng.choice(TRICKY) + text[cut + rng.randrange(3) :], "f")


def test_what_is_written_reads_back_in_every_layout():
    rng = random.Random(3)
    for _ in range(200):
        value = [random_value(rng)]
        assert render_value(value, Layout()) == json.dumps(value, indent=2, ensure_ascii=False)
        assert json.loads(render_value(value, Layout("\t", "\r\n", True, True))) == value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_every_usual_encoding_is_read(encoding):
    assert decode_text('["é"]\r\n'.encode(encoding), "f") == '["é"]\n'


def test_a_legacy_encoding_is_named_with_its_line():
    with pytest.raises(InvalidState, match=r"line 2.*UTF-8"):
        decode_text('[\n"é"]'.encode("cp1252"), "f")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n{“name”: "hush"}]', "line 2.*smart"),
        ('[\n<<<<<<< HEAD\n"hush"\n=======\n2\n>>>>>>> b\n]', "line 2.*merge conflict"),
        ('/* a\nb */ ["hush" 2]', "line 2, column 14.*comma"),
        ('["hush\\d"]', "backslash"),
        ("['hush']", "single quotes"),
        ('["hush"', "ends too early"),
        ('["hush"] /* ', "never closed"),
        ('["NaN",\nNaN]', "line 2.*NaN"),
        ("```json\n[]\n```", "Markdown"),
        ("[" * 65 + "]" * 65, "limit of 64"),
        pytest.param("[" * 1_000_000, "limit of 64", id="bomb"),
    ],
)
def test_an_error_names_the_cause_and_quotes_nothing(text, cause):
    with pytest.raises(InvalidState, match=cause) as caught:
        parse_json(text, "f")
    assert "hush" not in str(caught.value)


def test_nesting_of_64_is_allowed():
    assert parse_json("[" * 64 + "]" * 64, "f").value


def test_each_key_and_item_has_its_line_whatever_the_comments_and_strings_hold():
    text = '[ // ] "\n  {"a": "[,", /* {\n */ "b": [\n    1,\n    {"c": null},],\n  },\n  7\n]'
    assert key_lines(text) == {
        (): 1,
        (0,): 2,
        (0, "a"): 2,
        (0, "b"): 3,
        (0, "b", 0): 4,
        (0, "b", 1): 5,
        (0, "b", 1, "c"): 5,
        (1,): 7,
    }
