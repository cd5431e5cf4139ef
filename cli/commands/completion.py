"""runeya completion"""

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and service names.

    \b
    Examples, for your shell's start-up file:
      eval "$(runeya completion bash)"
      eval "$(runeya completion zsh)"
      runeya completion fish | source
    """
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind
    click.echo(kind(context.find_root().command, {}, "runeya", "_RUNEYA_COMPLETE").source())
