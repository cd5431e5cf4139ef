"""What `runeya scenario` and `runeya enterprise` have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from ...controller.state.config.ai_definitions import (
    D,
    Kind,
    list_designs,
    load_design,
    show_design,
)
from ...controller.state.edits import ai_definitions as design_edits
from ...controller.state.store.json_reader import parse_json
from ...core.errors import BadRequest
from ..arguments.parser_input import read_text
from ..views.output import print_json, print_table, result, warn
from .editing import one_line, open_store, report

Fields = dict[str, Any]


def print_list(kind: Kind[D], counted: tuple[str, ...], as_json: bool) -> None:
    listed = list_designs(open_store(), kind)
    if as_json:
        print_json(listed)
        return
    rows = [
        [each["name"], *("-" for _ in counted), "(invalid)"]
        if each["problem"]
        else [each["name"], *(str(len(each[key])) for key in counted), each["description"] or ""]
        for each in listed
    ]
    header = ["NAME", *(key.upper() for key in counted), "DESCRIPTION"]
    print_table(header, [list(map(one_line, row)) for row in rows])
    for problem in filter(None, (each["problem"] for each in listed)):
        warn(problem)


def print_one(kind: Kind[D], name: str, draw: Callable[[D], list[str]], as_json: bool) -> None:
    store = open_store()
    shown = show_design(store, kind, name)
    if as_json:
        print_json(shown)
        return
    load_design(store, kind, name)  # raises the problem of an invalid one
    result("\n".join(draw(kind.model.model_validate(shown))))


def add(kind: Kind[D], name: str, file: BinaryIO, description: str | None) -> None:
    given = _read_object(kind, file) | _given(name=name, description=description)
    report(design_edits.add_design(open_store(), kind, given))


def change(
    kind: Kind[D], name: str, file: BinaryIO | None, new_name: str | None, description: str | None
) -> None:
    changes = _given(name=new_name, description=description)
    if file:
        # As with `add`, the name on the command line counts and the file's does not.
        given = {key: value for key, value in _read_object(kind, file).items() if key != "name"}
        report(design_edits.replace_design(open_store(), kind, name, given | changes))
    elif changes:
        report(design_edits.change_design(open_store(), kind, name, changes))
    else:
        raise BadRequest("There is nothing to change.", "Give FILE, --name or --description.")


def remove(kind: Kind[D], name: str) -> None:
    report(design_edits.remove_design(open_store(), kind, name))


def _given(**fields: str | None) -> Fields:
    return {key: value for key, value in fields.items() if value is not None}


def _read_object(kind: Kind[D], file: BinaryIO) -> Fields:
    name = str(getattr(file, "name", "<stdin>"))
    label = "The input" if name == "<stdin>" else Path(name).name
    value = parse_json(read_text(file, f"the {kind.noun}'s JSON"), label).value
    if not isinstance(value, dict):
        raise BadRequest(f"{label} must hold one JSON object.", "See docs/reference/fields.md.")
    if kind.key in value:
        fix = f"Give one of them, as printed by: runeya {kind.noun} show NAME --json"
        raise BadRequest(f"{label} holds a list of {kind.key}.", fix)
    return value
