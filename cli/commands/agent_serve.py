"""The `runeya agent` commands that are run on the agent's own machine."""

import json
import os
from pathlib import Path

import click

from ...core.errors import BadRequest
from ..arguments.options import json_option
from ..arguments.secret_input import read_value
from ..views.output import note, print_json, result

_state_dir_option = click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Its key, certificate, policy and logs.  [default: ~/.local/state/runeya/agent]",
)


@click.command()
@click.option(
    "--listen",
    default="0.0.0.0:9546",
    metavar="HOST:PORT",
    show_default=True,
    help="The address to listen on.",
)
@_state_dir_option
@click.option("--tls", is_flag=True, help="Use TLS on loopback too, as an ssh:// URL needs.")
@click.option(
    "--detach",
    is_flag=True,
    help="Return once it listens. An agent that runs on this state dir is replaced, and its "
    "services run on: this is how to upgrade.",
)
@click.option(
    "--keep-services",
    is_flag=True,
    help="For a systemd unit with KillMode=process: SIGTERM leaves the services for the next "
    "start to adopt, and an agent that runs on this state dir is replaced.",
)
@click.option("--passphrase-stdin", is_flag=True, help="Read the passphrase from stdin.")
@click.option("--new-passphrase", is_flag=True, help="Generate one, in place of the stored key.")
def serve(
    listen: str,
    state_dir: Path | None,
    tls: bool,
    detach: bool,
    keep_services: bool,
    passphrase_stdin: bool,
    new_passphrase: bool,
) -> None:
    """Run services on this machine for whoever has the passphrase.

    The passphrase comes from --passphrase-stdin or RUNEYA_AGENT_PASSPHRASE. With neither, the
    stored key stays; with no stored key, one is generated and shown once. Only a key derived from
    it is kept. Off loopback there is always TLS 1.3.

    It stays in the foreground, and restarts its agent after a crash with the services kept.
    Ctrl-C, SIGTERM, a hang-up and 'runeya agent stop' stop the services too. SIGUSR1 ends it and
    leaves them for the next 'agent serve' to adopt.

    \b
    Examples:
      runeya agent serve
      runeya agent serve --listen 127.0.0.1:9546 --tls --detach
    """
    from ...agent.server.home import AgentHome
    from ...agent.server.listening import Listen
    from ..client import agent_daemon

    address = Listen.parse(listen)
    given = os.environ.pop("RUNEYA_AGENT_PASSPHRASE", None) or None
    given = read_value("the passphrase") if passphrase_stdin else given
    if new_passphrase and given is not None:
        raise BadRequest(
            "--new-passphrase generates a passphrase, but one was given too.",
            "Leave out the flag, or else --passphrase-stdin and RUNEYA_AGENT_PASSPHRASE.",
        )
    request = agent_daemon.Serving(address, tls, detach, keep_services, new_passphrase, given)
    agent_daemon.serve(AgentHome(state_dir), request)


@click.command()
@_state_dir_option
def stop(state_dir: Path | None) -> None:
    """Stop this machine's 'agent serve', and every service on it.

    \b
    Examples:
      runeya agent stop
    """
    from ...agent.server.home import AgentHome
    from ..client import agent_daemon

    home = AgentHome(state_dir)
    if agent_daemon.stop(home):
        note("The agent and its services have stopped.")
    else:
        note(f"No agent runs on {home.path}.")


@click.command()
@_state_dir_option
@click.option("--allow-dir", multiple=True, metavar="DIR", help="Run only in folders like this.")
@click.option("--deny", multiple=True, metavar="COMMAND", help="Refuse it. Words are globs.")
@click.option("--clear", is_flag=True, help="Drop the rules that there are first.")
@json_option
def policy(
    state_dir: Path | None,
    allow_dir: tuple[str, ...],
    deny: tuple[str, ...],
    clear: bool,
    as_json: bool,
) -> None:
    """Show or add to what this machine's agent may run, and where.

    It applies from the next spawn. It guards against mistakes, and is no sandbox.

    \b
    Examples:
      runeya agent policy --allow-dir ~/work --deny sudo --deny 'git push'
      runeya agent policy --clear
    """
    from ...agent.server.home import AgentHome
    from ...agent.server.policy import Policy, Rules
    from ...core.files import write_atomically

    if not all(each.strip() for each in (*allow_dir, *deny)):
        raise BadRequest("A rule is empty.", "Give a folder or a command.")
    home = AgentHome(state_dir)
    rules = Rules() if clear else Policy(home.policy, home.stacks).rules()
    if allow_dir or deny or clear:
        folders = (os.path.abspath(os.path.expanduser(each)) for each in allow_dir)
        rules = Rules(
            tuple(dict.fromkeys((*rules.allowed_directories, *folders))),
            tuple(dict.fromkeys((*rules.denied_commands, *deny))),
        )
        home.create()
        write_atomically(home.policy, json.dumps(rules.to_json(), indent=2).encode() + b"\n")
    if as_json:
        return print_json(rules.to_json())
    result(f"Allowed folders: {', '.join(rules.allowed_directories) or 'all'}")
    return result(f"Denied commands: {', '.join(rules.denied_commands) or 'none'}")
