import random
from pathlib import Path

import pytest
import yaml

from runeya.controller.convert.importers.source import Source
from runeya.controller.convert.importers.yaml_reader import read_yaml
from runeya.core.errors import InvalidState


def read(text):
    return read_yaml(Source(Path("/r/f.yml"), Path("/r"), text))


def test_scalars_stay_as_they_were_typed():
    words = ["no", "22:22", "0755", "1.10", "2001-01-01", "on"]
    assert read(f"a: [{', '.join(words)}]\nb:\non: ~") == {"a": words, "b": None, "on": None}


def test_own_keys_beat_merged_ones_and_the_first_merged_beats_the_second():
    text = "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz:\n  a: 0\n  <<: [*x, *y]\n"
    assert read(text)["z"] == {"a": "0", "b": "1", "c": "2"}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(40))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (BOMB, "limit of 8 MiB"),
        (CHAIN, "limit of 64 levels"),
        ("[" * 10**6, "line 1: nesting passes the limit of 64"),
        ("a: &a [*a]", "line 1: an alias has no anchor"),
        ("a: 1\na: 2", "line 2: the key a is there twice"),
        ("a:\n\tb: 1", "line 2: it is indented with a tab"),
        ("a:\n  b:\xa0c", "line 2: a no-break space follows a colon"),
        ("a: 1\nb: 'hunter2\nc: 3", "line 2: this is not valid YAML"),
        ("a: 1\n---\nb: 1", "line 3: a second document"),
        ('a: 1\nb: "\\0"', "line 2: a text holds a NUL"),
        ("a: 1\nb: \x01", "line 2: there is a control character"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_yaml_is_refused_with_its_cause(text, complaint):
    with pytest.raises(InvalidState, match=complaint) as refused:
        read(text)
    assert "hunter2" not in str(refused.value)


def test_what_a_yaml_writer_writes_reads_back():
    chance = random.Random(1)

    def value(depth):
        if depth == 0 or chance.random() < 0.3:
            return "".join(chance.choices("ab no:#'\"\n é-0{<~", k=chance.randint(0, 6)))
        items = [value(depth - 1) for _ in range(chance.randint(0, 3))]
        return items if chance.random() < 0.5 else {f"k{value(0)}": item for item in items}

    for _ in range(200):
        data = {"root": value(3)}
        assert read(yaml.safe_dump(data, default_flow_style=chance.random() < 0.5)) == data
