import click
import pytest
from click.testing import CliRunner

from runeya.cli.command_tree import runeya


def commands(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


def test_the_help_of_every_command_has_an_example():
    assert [path for path, command in commands(runeya) if "Example" not in command.help] == []


@pytest.mark.parametrize(
    ("typed", "meant"), [(["stauts"], "status"), (["env", "shwo"], "show"), (["up", "--detac"], "")]
)
def test_a_typo_is_answered_with_the_nearest_word(typed, meant):
    done = CliRunner().invoke(runeya, typed)
    assert (done.exit_code, done.stdout) == (2, "")
    assert "Did you mean" in done.stderr
    assert (meant or "--detach") in done.stderr
