"""runeya enterprise person, and runeya enterprise team"""

from collections.abc import Callable
from typing import Any, BinaryIO

import click

from ...core.errors import BadRequest
from ...core.protocol.wire import camel
from ..group import Group
from .editing import open_store, report

_PERSON_OPTIONS = (
    click.option("--last-name", metavar="TEXT", help="Shown after the first name."),
    click.option("--reports-to", "parent_id", metavar="PERSON", help="Their manager."),
    click.option("--team", "team_id", metavar="TEAM", help="Their team; '' means none."),
    click.option("--age", metavar="YEARS", help="From 16 to 90; '' means none."),
    click.option("--prompt", metavar="TEXT", help="Who they are, and how they work."),
    click.option("--prompt-file", type=click.File("rb"), help="Read the prompt; - is stdin."),
    click.option("--leader", is_flag=True, help="Put them on top, over the present leader."),
    click.option(
        "--generated/--not-generated", "auto_generated", default=None, help="Mark as made by AI."
    ),
)


def _person_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_PERSON_OPTIONS):
        command = option(command)
    return command


@click.group(cls=Group)
def person() -> None:
    """Add, change and remove people. PERSON is a full name or an id.

    \b
    Examples:
      runeya enterprise person add review Tester --prompt "Look for what is untested."
    """


@person.command("add")
@click.argument("enterprise")
@click.argument("first_name")
@_person_options
def add_person(enterprise: str, leader: bool, **options: Any) -> None:
    """Add a person, who reports to the leader unless told otherwise.

    \b
    Examples:
      runeya enterprise person add review Tester --reports-to Leader --team Quality
    """
    from ...controller.state.edits import enterprises as enterprise_edits

    report(enterprise_edits.add_person(open_store(), enterprise, _fields(**options), leader=leader))


@person.command("set")
@click.argument("enterprise")
@click.argument("who", metavar="PERSON")
@click.option("--first-name", metavar="TEXT", help="A name, or a role.")
@_person_options
def set_person(enterprise: str, who: str, leader: bool, **options: Any) -> None:
    """Change a person, or move them with all who are under them.

    \b
    Examples:
      runeya enterprise person set review Tester --prompt-file tester.md
      runeya enterprise person set review Tester --leader
    """
    from ...controller.state.edits import enterprises as enterprise_edits

    if not (fields := _fields(**options)) and not leader:
        raise BadRequest("There is nothing to change.", "Give an option, such as --prompt.")
    report(enterprise_edits.set_person(open_store(), enterprise, who, fields, leader=leader))


@person.command("rm")
@click.argument("enterprise")
@click.argument("who", metavar="PERSON")
def remove_person(enterprise: str, who: str) -> None:
    """Remove a person. Their reports move up.

    \b
    Examples:
      runeya enterprise person rm review Tester
    """
    from ...controller.state.edits import enterprises as enterprise_edits

    report(enterprise_edits.remove_person(open_store(), enterprise, who))


@click.group(cls=Group)
def team() -> None:
    """Add, change and remove teams. TEAM is a name or an id.

    \b
    Examples:
      runeya enterprise team add review Quality
    """


@team.command("add")
@click.argument("enterprise")
@click.argument("name")
@click.option("--description", metavar="TEXT", help="What it is for.")
def add_team(enterprise: str, **options: Any) -> None:
    """Add a team.

    \b
    Examples:
      runeya enterprise team add review Quality --description "Tests and releases"
    """
    from ...controller.state.edits import enterprises as enterprise_edits

    report(enterprise_edits.add_team(open_store(), enterprise, _fields(**options)))


@team.command("set")
@click.argument("enterprise")
@click.argument("which", metavar="TEAM")
@click.option("--name", metavar="NAME", help="Rename it.")
@click.option("--description", metavar="TEXT", help="What it is for.")
def set_team(enterprise: str, which: str, **options: Any) -> None:
    """Rename or describe a team.

    \b
    Examples:
      runeya enterprise team set review Quality --name QA
    """
    from ...controller.state.edits import enterprises as enterprise_edits

    if not (fields := _fields(**options)):
        raise BadRequest("There is nothing to change.", "Give --name or --description.")
    report(enterprise_edits.set_team(open_store(), enterprise, which, fields))


@team.command("rm")
@click.argument("enterprise")
@click.argument("which", metavar="TEAM")
def remove_team(enterprise: str, which: str) -> None:
    """Remove a team. Its members stay.

    \b
    Examples:
      runeya enterprise team rm review Quality
    """
    from ...controller.state.edits import enterprises as enterprise_edits

    report(enterprise_edits.remove_team(open_store(), enterprise, which))


def _fields(prompt_file: BinaryIO | None = None, **options: Any) -> dict[str, Any]:
    if prompt_file:
        from ..arguments.parser_input import read_text

        if options["prompt"] is not None:
            raise BadRequest("--prompt and --prompt-file don't go together.", "Leave one out.")
        options["prompt"] = read_text(prompt_file, "the prompt").removesuffix("\n")
    return {camel(name): value for name, value in options.items() if value is not None}
