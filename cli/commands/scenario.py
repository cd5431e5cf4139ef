"""runeya scenario"""

from typing import BinaryIO

import click

from ..group import Group
from .ai_definitions import add_from_file, add_shared_commands, description_option
from .editing import open_store, report
from .scenario_runs import answer, rename, run, schedule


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
add_shared_commands(
    scenario, "a scenario", shape="graph", example="triage", counted=("nodes", "edges")
)


@scenario.command()
@click.argument("name", required=False)
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--example", is_flag=True, help="Add fix-service: diagnose, ask, fix and verify.")
@description_option
def add(name: str | None, file: BinaryIO | None, example: bool, description: str | None) -> None:
    """Add a scenario whose JSON is in FILE, or the example.

    \b
    Examples:
      runeya scenario add --example
      runeya scenario add triage triage.json
      runeya scenario show triage --json | runeya scenario add copy -
    """
    from ...controller.state.edits.example import add_example_scenario

    if example and not file:
        report(add_example_scenario(open_store(), name, description))
    elif name is not None and file and not example:
        add_from_file("scenario", name, file, description)
    else:
        raise click.UsageError("Give NAME and FILE, or else --example.")
