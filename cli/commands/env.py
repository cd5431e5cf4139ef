"""runeya env"""

import os
from typing import Any

import click

from ...core.errors import BadRequest
from ..arguments.options import json_option
from ..arguments.variables import read_variables, split_off_environment
from ..client.names import complete_names
from ..group import Group
from ..views.output import note, print_json, print_table, result, warn
from .editing import one_line, open_listings, open_store, report

_environment = click.option(
    "--env", "-e", "environment", metavar="ENV", help="This environment, not the active one."
)
_personal = click.option(
    "--personal", is_flag=True, help="Your own: above all others, and never committed."
)
_service = click.option(
    "--service",
    metavar="NAME",
    shell_complete=complete_names,
    help="With --personal: for this service alone.",
)


@click.group(cls=Group)
def env() -> None:
    """Edit environments and their variables, and switch between them.

    \b
    Examples:
      runeya env set LOG_LEVEL=debug
      runeya env create staging && runeya env use staging
      runeya env show api
    """


@env.command("list")
@click.argument("name", required=False)
@json_option
def list_environments(name: str | None, as_json: bool) -> None:
    """List the environments, or the variables of one.

    \b
    Examples:
      runeya env list
      runeya env list staging
    """
    listings = open_listings()
    environments = listings.environments()
    if name:
        wanted = listings.stack.environment(name).id
        environments = [entry for entry in environments if entry["id"] == wanted]
    if as_json:
        print_json(environments)
    elif name:
        variables = environments[0]["variables"].values()
        print_table(["KEY", "VALUE"], [[v["key"], one_line(v["value"])] for v in variables])
    else:
        _print_environments(environments, listings.personal_variables())


@env.command()
@click.argument("name")
@click.option("--from", "copy_of", metavar="ENV", help="Start with a copy of this one's variables.")
@click.option("--immutable", is_flag=True, help="Refuse to remove it.")
def create(name: str, copy_of: str | None, immutable: bool) -> None:
    """Create an environment.

    \b
    Examples:
      runeya env create staging --from dev
    """
    from ...controller.state.edits.environments import create_environment

    report(create_environment(open_store(), name, copy_of=copy_of, immutable=immutable))


@env.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Rename an environment, and what refers to it.

    \b
    Examples:
      runeya env rename default dev
    """
    from ...controller.state.edits.environments import rename_environment

    report(rename_environment(open_store(), name, new_name))


@env.command()
@click.argument("name")
def rm(name: str) -> None:
    """Remove an environment with its variables.

    \b
    Examples:
      runeya env rm staging
    """
    from ...controller.state.edits.environments import remove_environment

    report(remove_environment(open_store(), name))


@env.command()
@click.argument("name")
def use(name: str) -> None:
    """Make an environment the active one in this checkout.

    Running services whose values change are restarted, and no others.

    \b
    Examples:
      runeya env use staging
    """
    from ...controller.state.edits.environments import use_environment
    from ..client.operations import apply_environment

    store = open_store()
    use_environment(store, name)
    result(f"The environment '{name}' is active.")
    apply_environment(store.data)


@env.command("set")
@click.argument("words", metavar="KEY=VALUE...", nargs=-1, required=True)
@_environment
@click.option("--secret", is_flag=True, help="Encrypt it. The value comes from a prompt or stdin.")
@click.option("--plain", is_flag=True, help="Don't encrypt it, even if it looks secret.")
@click.option(
    "--command", help="Get the secret from this command at each start, and never store it."
)
@_personal
@_service
def assign(
    words: tuple[str, ...],
    environment: str | None,
    secret: bool,
    plain: bool,
    command: str | None,
    personal: bool,
    service: str | None,
) -> None:
    """Set variables of the active environment.

    A KEY alone takes its value from a prompt or stdin. A personal variable applies in every
    environment, unless --env names one.

    \b
    Examples:
      runeya env set LOG_LEVEL=debug API_URL={{services.api.url}}
      runeya env set DB_PASSWORD --secret --env staging
      runeya env set STRIPE_KEY --command 'op read op://dev/stripe/key'
      runeya env set LOG_LEVEL=trace --personal --service api
    """
    from ...controller.state.edits.variables import set_personal_variables, set_variables

    _refuse_shared_service(service, personal, "--env KEY=VALUE")
    if secret and plain:
        raise BadRequest("--secret and --plain contradict each other.", "Give one of them.")
    store = open_store()
    environment, rest = split_off_environment(store, words, environment)
    if command is not None and (plain or len(rest) != 1 or "=" in rest[0] or not command.strip()):
        raise BadRequest("--command takes the place of a value.", "Write: KEY --command 'COMMAND'")
    values = {rest[0]: command} if command else read_variables(rest, secret=secret)
    scope: dict[str, Any] = {"environment": environment} | ({"service": service} if service else {})
    operation = set_personal_variables if personal else set_variables
    report(
        operation(
            store,
            values,
            commands=bool(command),
            secret=secret if secret or plain else None,
            **scope,
        )
    )


@env.command()
@click.argument("words", metavar="KEY...", nargs=-1, required=True)
@_environment
@click.option(
    "--secret", is_flag=True, expose_value=False, help="Optional: a secret is unset either way."
)
@_personal
@_service
def unset(
    words: tuple[str, ...], environment: str | None, personal: bool, service: str | None
) -> None:
    """Remove variables from the active environment.

    \b
    Examples:
      runeya env unset LOG_LEVEL --env staging
      runeya env unset LOG_LEVEL --personal
    """
    from ...controller.state.edits.variables import unset_personal_variables, unset_variables

    _refuse_shared_service(service, personal, "--unset env.KEY")
    store = open_store()
    environment, keys = split_off_environment(store, words, environment)
    if personal:
        report(unset_personal_variables(store, keys, environment=environment, service=service))
    else:
        report(unset_variables(store, keys, environment=environment))


@env.command()
@click.argument("service", shell_complete=complete_names)
@_environment
@click.option(
    "--all", "everything", is_flag=True, help="Also list what it inherits from this shell."
)
@json_option
def show(service: str, environment: str | None, everything: bool, as_json: bool) -> None:
    """Show the variables that a service gets, and where each comes from.

    Secrets are masked. The JSON always includes what is inherited.

    \b
    Examples:
      runeya env show api
      runeya env show api --env staging --json
    """
    from ...controller.plan.addresses import find_replica
    from ...controller.plan.variables import INHERITED, explain_variables

    store = open_store()
    stack = store.load()
    if environment:
        stack.local.active_environment = stack.environment(environment).name
    variables = explain_variables(store, stack, find_replica(stack, service).id, os.environ)
    if as_json:
        print_json({key: {"value": v.value, "source": v.source} for key, v in variables.items()})
    else:
        listed = ((k, v) for k, v in variables.items() if everything or v.source != INHERITED)
        print_table(
            ["KEY", "SOURCE", "VALUE"], [[k, v.source, one_line(v.value)] for k, v in listed]
        )
    problems = dict.fromkeys(v.problem for v in variables.values() if v.problem)
    for problem in problems:
        warn(problem)
    if problems:
        click.get_current_context().exit(1)


def _refuse_shared_service(service: str | None, personal: bool, arguments: str) -> None:
    if service and not personal:
        raise BadRequest(
            "--service goes with --personal.",
            f"For everyone, use 'runeya service set {service} {arguments}' or 'runeya secret'.",
        )


def _print_environments(environments: list[dict[str, Any]], personal: list[dict[str, Any]]) -> None:
    rows = [
        [
            e["name"],
            "yes" if e["active"] else "",
            ", ".join(v["key"] for v in e["variables"].values()),
        ]
        for e in environments
    ]
    if personal:
        rows.append(["(personal)", "yes", ", ".join(variable["key"] for variable in personal)])
    if rows:
        print_table(["NAME", "ACTIVE", "VARIABLES"], rows)
    else:
        note("There are no environments yet. The first comes with: runeya env set KEY=VALUE")
