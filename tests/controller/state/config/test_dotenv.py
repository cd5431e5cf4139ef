import random
import subprocess
from contextlib import suppress

import pytest

from runeya.controller.state.config.dotenv import evaluate, parse_dotenv
from runeya.core.errors import InvalidState
from runeya.core.protocol.spec import fill_inherited

SHELL = {"SET": "s", "EMPTY": ""}


def read(text):
    values = {}
    for assignment in parse_dotenv(text, ".env"):
        values[assignment.key] = evaluate(assignment, values)
    return {key: fill_inherited(value, SHELL) for key, value in values.items()}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("A=x#y", "x#y"),
        ("A=#fff", "#fff"),
        ("export A = x y # note", "x y"),
        ("A= # note", ""),
        ("A: x", "x"),
        ("B\nA=1\nA=2", "2"),
        ("A='${SET}'", "${SET}"),
        ("A=`a\n'b'`", "a\n'b'"),
        (r'A="x\ny\t\"\$SET\d" # c', 'x\ny\t"$SET\\d'),
        (r"A='x\'y'", "x'y"),
        (r"A=C:\dir", r"C:\dir"),
        ("A=$$SET $SET $UNSET.", "$SET s ."),
        ("A=$(date) 5$", "$(date) 5$"),
        ("SET=mine\nA=$SET", "mine"),
        ('A=${UNSET:-{"a": 1}}', '{"a": 1}'),
        ("A={{B}}", "{{B}}"),
    ],
)
def test_values_follow_the_documented_dialect(text, value):
    assert read(text)["A"] == value


@pytest.mark.parametrize(
    "line",
    [
        "hush hush",
        'A="hush',
        'A="hush" x',
        "A=${hush",
        "A=“hush”",
        "<<<<<<< HEAD",
        "A=" + "${A:-" * 999,
    ],
    ids=range(7),
)
def test_a_bad_line_is_reported_by_its_number_alone(line):
    with pytest.raises(InvalidState, match=r"\.env, line 4") as caught:
        read(f'# one\nOK="two\nthree"\n{line}\n')
    assert "hush" not in str(caught.value)


def test_a_required_variable_is_named():
    with pytest.raises(InvalidState, match="requires EMPTY: ask the team"):
        read("A=${EMPTY:?ask the team}")


def test_growth_is_limited():
    with pytest.raises(InvalidState, match="limit"):
        read("A=xx\n" + "A=$A$A\n" * 40)


def test_defaults_and_alternatives_agree_with_a_real_shell():
    rng = random.Random(1)

    def expression(depth):
        key = rng.choice(["SET", "EMPTY", "UNSET", "EARLIER"])
        operator = rng.choice([":-", "-", ":+", "+"])
        return rng.choice(
            [
                "x",
                "",
                f"${{{key}}}",
                (depth and f"${{{key}{operator}{expression(depth - 1)}}}") or "",
            ]
        )

    texts = [f"EARLIER={expression(2)}\nA={expression(3)}{expression(3)}" for _ in range(400)]
    script = "".join(f'unset EARLIER\n{text}\necho "$A"\n' for text in texts)
    printed = subprocess.check_output(["/bin/sh"], input=script, env=SHELL, text=True)
    assert printed.splitlines() == [read(text)["A"] for text in texts]


def test_any_text_is_read_or_refused_but_never_crashes():
    rng = random.Random(2)
    parts = ["A", "A=", "\n", '"', "'", "`", "\\", "$", "${", "}", ":-", ":?", " ", "#", "\0", "é"]
    for _ in range(3000):
        with suppress(InvalidState):
            assert "\0" not in "".join(read("A=" + "".join(rng.choices(parts, k=8))).values())
