"""runeya enterprise"""

from typing import BinaryIO

import click

from ..group import Group
from .ai_definitions import add_from_file, add_shared_commands, description_option
from .editing import open_store, report
from .enterprise_members import person, team
from .enterprise_runs import generate, run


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
add_shared_commands(
    enterprise, "an enterprise", shape="tree", example="review", counted=("people", "teams")
)


@enterprise.command()
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@description_option
def add(name: str, file: BinaryIO | None, description: str | None) -> None:
    """Add an enterprise whose JSON is in FILE, or else one with a leader alone.

    \b
    Examples:
      runeya enterprise add review
      runeya enterprise add review review.json
    """
    from ...controller.state.edits.enterprises import found_enterprise

    if file:
        add_from_file("enterprise", name, file, description)
    else:
        report(found_enterprise(open_store(), name, description))
