import click
import pytest

from runeya.cli.command_tree import runeya
from runeya.controller.api.openapi import describe
from runeya.controller.api.server import promised_routes
from support.snapshots import api_lines, breaks, command_lines, hold_to_snapshot, schema_lines


def test_every_command_and_flag_that_was_released_is_still_there():
    hold_to_snapshot("commands", command_lines(runeya, "runeya"))


def test_every_route_and_field_that_was_released_is_still_there():
    hold_to_snapshot("api", api_lines(describe(promised_routes())))


@pytest.mark.parametrize(
    ("changed", "found"),
    [
        ([click.Option(["--all"], is_flag=True), click.Option(["--new"])], []),
        ([click.Option(["--every"], is_flag=True)], ["gone: x --all", "gone: x --all is a flag"]),
        ([click.Option(["--all"])], ["gone: x --all is a flag"]),
        (
            [click.Option(["--all"], is_flag=True), click.Argument(["name"])],
            ["new demand: x needs argument 1"],
        ),
    ],
)
def test_only_an_addition_to_a_command_is_no_break(changed, found):
    def lines(parameters):
        return set(command_lines(click.Command("x", params=parameters), "x"))

    assert breaks(lines([click.Option(["--all"], is_flag=True)]), lines(changed)) == found


def test_a_field_that_changes_type_or_becomes_required_is_a_break():
    def lines(kind, required):
        schema = {"properties": {"n": {"type": kind}}, "required": required}
        return set(schema_lines("body", schema, {}, sent=True))

    assert breaks(lines("integer", []), lines("string", ["n"])) == [
        "gone: body.n is integer",
        "new demand: body needs n",
    ]
    assert not breaks(lines("integer", ["n"]), lines("integer", []))
