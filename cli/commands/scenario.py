"""runeya scenario"""

from typing import BinaryIO

import click

from ..arguments.options import json_option
from ..group import Group
from .scenario_runs import answer, rename, run, schedule

_description_option = click.option("--description", metavar="TEXT", help="What it is for.")


@click.group(cls=Group)
def scenario() -> None:
    """Run, schedule and edit scenarios: graphs of prompts.

    NAME is a name or an id. In place of FILE, - reads stdin.

    \b
    Examples:
      runeya scenario add --example
      runeya scenario run fix-service
    """


for _command in (run, answer, schedule, rename):
    scenario.add_command(_command)


@scenario.command("list")
@json_option
def list_scenarios(as_json: bool) -> None:
    """List the scenarios. An invalid one is listed with its problem.

    \b
    Examples:
      runeya scenario list --json | jq -r '.[].name'
    """
    from ...controller.state.config.ai_definitions import SCENARIO
    from .ai_definitions import print_list

    print_list(SCENARIO, ("nodes", "edges"), as_json)


@scenario.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Draw a scenario's graph, or print the JSON that `add` and `set` take.

    \b
    Examples:
      runeya scenario show triage
      runeya scenario show triage --json > triage.json
    """
    from ...controller.state.config.ai_definitions import SCENARIO
    from ..views.ai_definition import draw_scenario
    from .ai_definitions import print_one

    print_one(SCENARIO, name, draw_scenario, as_json)


@scenario.command()
@click.argument("name", required=False)
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--example", is_flag=True, help="Add fix-service: diagnose, ask, fix and verify.")
@_description_option
def add(name: str | None, file: BinaryIO | None, example: bool, description: str | None) -> None:
    """Add a scenario whose JSON is in FILE, or the example.

    \b
    Examples:
      runeya scenario add --example
      runeya scenario add triage triage.json
      runeya scenario show triage --json | runeya scenario add copy -
    """
    from ...controller.state.config.ai_definitions import SCENARIO
    from ...controller.state.edits.example import add_example_scenario
    from . import ai_definitions
    from .editing import open_store, report

    if example and not file:
        report(add_example_scenario(open_store(), name, description))
    elif name is not None and file and not example:
        ai_definitions.add(SCENARIO, name, file, description)
    else:
        raise click.UsageError("Give NAME and FILE, or else --example.")


@scenario.command("set")
@click.argument("name")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--name", "new_name", metavar="NAME", help="Rename it. Its id stays.")
@_description_option
def change(name: str, file: BinaryIO | None, new_name: str | None, description: str | None) -> None:
    """Replace a scenario with the JSON in FILE, or rename or describe it.

    \b
    Examples:
      runeya scenario set triage triage.json
      runeya scenario set triage --name triage-2
    """
    from ...controller.state.config.ai_definitions import SCENARIO
    from . import ai_definitions

    ai_definitions.change(SCENARIO, name, file, new_name, description)


@scenario.command()
@click.argument("name")
def rm(name: str) -> None:
    """Remove a scenario.

    \b
    Examples:
      runeya scenario rm triage
    """
    from ...controller.state.config.ai_definitions import SCENARIO
    from .ai_definitions import remove

    remove(SCENARIO, name)
