"""runeya secret"""

from shlex import join

import click

from ..arguments.secret_input import read_value, secret_in_argv
from ..client.names import complete_names
from ..group import Group
from .editing import open_store, report

_service = click.argument("service", shell_complete=complete_names)
_environment = click.option(
    "--env", "-e", "environment", metavar="ENV", help="Only while this environment is active."
)


@click.group(cls=Group)
def secret() -> None:
    """Set and remove one service's own secrets.

    They are stored encrypted, and masked in logs. For a secret that all services share, see
    `runeya env set --secret`.

    \b
    Examples:
      runeya secret set api STRIPE_KEY
    """


# Stray arguments are taken in, since click would print them back, and one may be the secret.
@secret.command("set", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@_service
@click.argument("key")
@_environment
@click.pass_context
def store_secret(context: click.Context, service: str, key: str, environment: str | None) -> None:
    """Store a secret, read from a prompt or stdin.

    \b
    Examples:
      runeya secret set api STRIPE_KEY
      runeya secret set api TLS_KEY < server.key
    """
    from ...controller.state.edits.secrets import set_secret

    if context.args or "=" in key:
        raise secret_in_argv(join(["runeya", "secret", "set", service, key.partition("=")[0]]))
    store = open_store()
    if not (inspection := store.inspect()).problems:
        inspection.stack.service(service)  # a typo is better told before the prompt
    report(set_secret(store, service, key, read_value(key), environment=environment))


@secret.command()
@_service
@click.argument("key")
@_environment
def rm(service: str, key: str, environment: str | None) -> None:
    """Remove a secret.

    \b
    Examples:
      runeya secret rm api STRIPE_KEY
    """
    from ...controller.state.edits.secrets import remove_secret

    report(remove_secret(open_store(), service, key, environment=environment))
