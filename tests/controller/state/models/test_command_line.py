import random
import subprocess

import pytest

from runeya.controller.state.models.command_line import UnclosedQuote, shell_syntax, split_command


def test_words_are_split_as_a_real_shell_splits_them():
    parts = ["a", "é", " ", "  ", "'b c'", '"d e"', "''", "\\ ", '"\\""', '"\\$"', '"\\n"', "\\\n"]
    rng = random.Random(1)
    commands = ["x " + "".join(rng.choices(parts, k=8)) for _ in range(200)]
    script = "".join(f"printf '%s|' {command}\n\necho\n" for command in commands)
    shell = subprocess.run(["sh"], input=script, capture_output=True, text=True, check=True)
    assert shell.stdout.splitlines() == ["|".join(split_command(c)) + "|" for c in commands]


def test_an_open_quote_is_an_error():
    with pytest.raises(UnclosedQuote):
        split_command("echo it's")


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("a && b", "&&"),
        ("a > log", ">"),
        ('serve "$PORT"', "$PORT"),
        ("DEBUG=1 npm start", "DEBUG="),
        ("cd web", "cd"),
        ("python -c 'print(1); print(2)'", None),
        ('sh -c "echo $HOME"', None),
        ("curl http://localhost/?a=1", None),
    ],
)
def test_shell_syntax_is_noticed_only_where_a_shell_would_act(command, found):
    assert shell_syntax(command) == found
