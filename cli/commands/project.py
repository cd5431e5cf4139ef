"""runeya project"""

import click

from ...core.errors import BadRequest
from ..arguments.field_values import read_fields
from ..arguments.options import json_option
from ..group import Group
from ..views.output import print_json, print_table
from .editing import one_line, open_listings, open_store, report


@click.group(cls=Group)
def project() -> None:
    """List and edit projects, which hold services.

    A service belongs to the first project unless it names another.

    \b
    Examples:
      runeya project add shop
      runeya service add api "npm start" --project shop
    """


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects.

    \b
    Examples:
      runeya project list --json
    """
    projects = open_listings().projects()
    if as_json:
        print_json(projects)
    else:
        rows = [
            [p["name"], str(p["serviceCount"]), one_line(p["description"] or "")] for p in projects
        ]
        print_table(["NAME", "SERVICES", "DESCRIPTION"], rows)


@project.command()
@click.argument("name")
@click.option("--description", metavar="TEXT", help="What it is for.")
def add(name: str, description: str | None) -> None:
    """Add a project.

    \b
    Examples:
      runeya project add shop --description "The storefront"
    """
    from ...controller.state.edits.projects import add_project

    report(add_project(open_store(), name, description))


@project.command("set")
@click.argument("name")
@click.argument("fields", metavar="[FIELD=VALUE]...", nargs=-1)
@click.option("--name", "new_name", metavar="NAME", help="Rename it. Ids stay as they are.")
@click.option("--description", metavar="TEXT", help="What it is for.")
def change(
    name: str, fields: tuple[str, ...], new_name: str | None, description: str | None
) -> None:
    """Rename or describe a project, or set the defaults of its services.

    \b
    Examples:
      runeya project set default --name shop
      runeya project set shop description="The storefront"
      runeya project set shop defaults.cwd=backend defaults.env.DEBUG=1
    """
    from ...controller.state.edits.projects import set_project

    options = {"name": new_name, "description": description}
    changes = {k: v or None for k, v in options.items() if v is not None} | read_fields(fields)
    if not changes:
        raise BadRequest("There is nothing to change.", "Give --name or --description.")
    report(set_project(open_store(), name, changes))


@project.command()
@click.argument("name")
def rm(name: str) -> None:
    """Remove a project that has no services.

    \b
    Examples:
      runeya project rm shop
    """
    from ...controller.state.edits.projects import remove_project

    report(remove_project(open_store(), name))
