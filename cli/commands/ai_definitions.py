"""The commands that `runeya scenario` and `runeya enterprise` have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from ...core.errors import BadRequest
from ..arguments.options import json_option
from ..views.output import print_json, print_table, result, warn
from .editing import one_line, open_store, report

if TYPE_CHECKING:
    from ...controller.state.config.ai_definitions import Kind

Fields = dict[str, Any]
description_option = click.option("--description", metavar="TEXT", help="What it is for.")


def add_shared_commands(
    group: click.Group, one: str, *, shape: str, example: str, counted: tuple[str, ...]
) -> None:
    """Add `list`, `show`, `set` and `rm`. `one` is the noun with its article."""
    noun = one.split()[1]

    def command(name: str, summary: str, *examples: str) -> Any:
        lines = "".join(f"\n  runeya {noun} {name} {each}" for each in examples)
        return group.command(name, help=f"{summary}\n\n\b\nExamples:{lines}")

    summary = f"List the {noun}s. An invalid one is listed with its problem."

    @command("list", summary, "--json | jq -r '.[].name'")
    @json_option
    def list_all(as_json: bool) -> None:
        from ...controller.state.config.ai_definitions import list_definitions

        listed = list_definitions(open_store(), _kind(noun))
        if as_json:
            print_json(listed)
            return
        rows = [
            [row["name"], *("-" for _ in counted), "(invalid)"]
            if row["problem"]
            else [row["name"], *(str(len(row[key])) for key in counted), row["description"] or ""]
            for row in listed
        ]
        header = ["NAME", *(key.upper() for key in counted), "DESCRIPTION"]
        print_table(header, [list(map(one_line, row)) for row in rows])
        for problem in filter(None, (each["problem"] for each in listed)):
            warn(problem)

    summary = f"Draw {one}'s {shape}, or print the JSON that `add` and `set` take."

    @command("show", summary, example, f"{example} --json > {example}.json")
    @click.argument("name")
    @json_option
    def show(name: str, as_json: bool) -> None:
        from ...controller.state.config.ai_definitions import load_definition, show_definition
        from ..views.ai_definition import draw_enterprise, draw_scenario

        store, kind = open_store(), _kind(noun)
        shown = show_definition(store, kind, name)
        if as_json:
            print_json(shown)
            return
        load_definition(store, kind, name)  # raises the problem of an invalid one
        draw = draw_scenario if noun == "scenario" else draw_enterprise
        result("\n".join(draw(kind.model.model_validate(shown))))

    summary = f"Replace {one} with the JSON in FILE, or rename or describe it."

    @command("set", summary, f"{example} {example}.json", f"{example} --name {example}-2")
    @click.argument("name")
    @click.argument("file", type=click.File("rb"), required=False)
    @click.option("--name", "new_name", metavar="NAME", help="Rename it. Its id stays.")
    @description_option
    def change(
        name: str, file: BinaryIO | None, new_name: str | None, description: str | None
    ) -> None:
        from ...controller.state.edits.ai_definitions import change_definition, replace_definition

        kind, changes = _kind(noun), _given(name=new_name, description=description)
        if file:
            # As with `add`, the name on the command line counts and the file's does not.
            given = {key: value for key, value in _read_object(kind, file).items() if key != "name"}
            report(replace_definition(open_store(), kind, name, given | changes))
        elif changes:
            report(change_definition(open_store(), kind, name, changes))
        else:
            raise BadRequest("There is nothing to change.", "Give FILE, --name or --description.")

    @command("rm", f"Remove {one}.", example)
    @click.argument("name")
    def remove(name: str) -> None:
        from ...controller.state.edits.ai_definitions import remove_definition

        report(remove_definition(open_store(), _kind(noun), name))


def add_from_file(noun: str, name: str, file: BinaryIO, description: str | None) -> None:
    from ...controller.state.edits.ai_definitions import add_definition

    given = _read_object(_kind(noun), file) | _given(name=name, description=description)
    report(add_definition(open_store(), _kind(noun), given))


def _kind(noun: str) -> "Kind[Any]":
    from ...controller.state.config.ai_definitions import ENTERPRISE, SCENARIO

    return SCENARIO if noun == "scenario" else ENTERPRISE


def _given(**fields: str | None) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def _read_object(kind: "Kind[Any]", file: BinaryIO) -> Fields:
    from ...controller.state.store.json_reader import parse_json
    from ..arguments.parser_input import read_text

    name = str(getattr(file, "name", "<stdin>"))
    label = "The input" if name == "<stdin>" else Path(name).name
    value = parse_json(read_text(file, f"the {kind.noun}'s JSON"), label).value
    if not isinstance(value, dict):
        raise BadRequest(f"{label} must hold one JSON object.", "See docs/reference/fields.md.")
    if kind.key in value:
        fix = f"Give one of them, as printed by: runeya {kind.noun} show NAME --json"
        raise BadRequest(f"{label} holds a list of {kind.key}.", fix)
    return value
