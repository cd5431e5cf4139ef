"""runeya enterprise"""

from typing import BinaryIO

import click

from ..arguments.options import json_option
from ..group import Group
from .editing import open_store, report
from .enterprise_members import person, team
from .enterprise_runs import generate, run

_description_option = click.option("--description", metavar="TEXT", help="What it is for.")


@click.group(cls=Group)
def enterprise() -> None:
    """Run, draw and edit enterprises: hierarchies of AI personas.

    NAME is a name or an id. In place of FILE, - reads stdin.

    \b
    Examples:
      runeya enterprise add review review.json
      runeya enterprise show review
      runeya enterprise run review "Can this branch ship?"
    """


enterprise.add_command(person)
enterprise.add_command(team)
enterprise.add_command(run)
enterprise.add_command(generate)


@enterprise.command("list")
@json_option
def list_enterprises(as_json: bool) -> None:
    """List the enterprises. An invalid one is listed with its problem.

    \b
    Examples:
      runeya enterprise list --json | jq -r '.[].name'
    """
    from ...controller.state.config.ai_definitions import ENTERPRISE
    from .ai_definitions import print_list

    print_list(ENTERPRISE, ("people", "teams"), as_json)


@enterprise.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Draw an enterprise's tree, or print the JSON that `add` and `set` take.

    \b
    Examples:
      runeya enterprise show review
      runeya enterprise show review --json > review.json
    """
    from ...controller.state.config.ai_definitions import ENTERPRISE
    from ..views.ai_definition import draw_enterprise
    from .ai_definitions import print_one

    print_one(ENTERPRISE, name, draw_enterprise, as_json)


@enterprise.command()
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@_description_option
def add(name: str, file: BinaryIO | None, description: str | None) -> None:
    """Add an enterprise whose JSON is in FILE, or else one with a leader alone.

    \b
    Examples:
      runeya enterprise add review
      runeya enterprise add review review.json
    """
    from ...controller.state.config.ai_definitions import ENTERPRISE
    from ...controller.state.edits.enterprises import found_enterprise
    from . import ai_definitions

    if file:
        ai_definitions.add(ENTERPRISE, name, file, description)
    else:
        report(found_enterprise(open_store(), name, description))


@enterprise.command("set")
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--name", "new_name", metavar="NAME", help="Rename it. Its id stays.")
@_description_option
def change(name: str, file: BinaryIO | None, new_name: str | None, description: str | None) -> None:
    """Replace an enterprise with the JSON in FILE, or rename or describe it.

    \b
    Examples:
      runeya enterprise set review review.json
      runeya enterprise set review --name review-2
    """
    from ...controller.state.config.ai_definitions import ENTERPRISE
    from . import ai_definitions

    ai_definitions.change(ENTERPRISE, name, file, new_name, description)


@enterprise.command()
@click.argument("name")
def rm(name: str) -> None:
    """Remove an enterprise.

    \b
    Examples:
      runeya enterprise rm review
    """
    from ...controller.state.config.ai_definitions import ENTERPRISE
    from .ai_definitions import remove

    remove(ENTERPRISE, name)
