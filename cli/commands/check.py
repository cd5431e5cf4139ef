"""runeya check"""

import os

import click

from ...core.errors import InvalidState
from ...core.wording import counted
from ..arguments.options import json_option
from ..views.output import print_json, result, show_error, warn
from .editing import open_store


@click.command()
@json_option
@click.pass_context
def check(context: click.Context, as_json: bool) -> None:
    """Validate the state files, and start nothing.

    It also resolves every service's variables, secrets and references. The exit code is 2 if
    there is an error; warnings leave it at 0.

    \b
    Examples:
      runeya check
      runeya check --json | jq -r '.errors[].message'
    """
    from ...controller.plan.review import review

    found = review(open_store(), os.environ)
    for warning in found.warnings:
        warn(warning)
    for problem in found.errors:
        show_error(InvalidState(problem.message, problem.fix))
    if as_json:
        errors = [{"message": e.message, "fix": e.fix, "field": e.field} for e in found.errors]
        print_json({"valid": not errors, "errors": errors, "warnings": found.warnings})
    elif not found.errors:
        services, environments = found.services, found.environments
        result(f"Valid: {counted(services, 'service')}, {counted(environments, 'environment')}.")
    if found.errors:
        context.exit(InvalidState.exit_code)
