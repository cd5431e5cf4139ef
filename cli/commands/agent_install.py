"""runeya agent install"""

from pathlib import Path

import click

from .editing import open_store, report


@click.command()
@click.argument("host", metavar="[USER@]HOST[:PORT]")
@click.option("--name", help="What services call this agent.  [default: the host's name]")
@click.option("--workdir", metavar="DIR", help="The folder there that stands for the root.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="The agent's port on the host's loopback.  [default: 9546 or the next free]",
)
@click.option(
    "--systemd/--no-systemd",
    default=None,
    help="Whether a systemd user unit runs it.  [default: as before, else ask]",
)
@click.option("--python", metavar="PATH", help="The host's Python, if it is not on the PATH.")
@click.option(
    "--wheels",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder here with wheels for the host, for when pip can't fetch them.",
)
@click.option(
    "--host-key",
    "host_keys",
    multiple=True,
    metavar="SHA256:…",
    help="Trust an unknown host without asking if its key has this fingerprint.",
)
@click.option(
    "--new-passphrase", is_flag=True, help="Pair again, which locks out whoever was paired before."
)
def install(
    host: str,
    name: str | None,
    workdir: str | None,
    port: int | None,
    systemd: bool | None,
    python: str | None,
    wheels: Path | None,
    host_keys: tuple[str, ...],
    new_passphrase: bool,
) -> None:
    """Put an agent on a host over SSH, and pair with it.

    The host needs Python 3.11 or later and nothing else. The agent listens on loopback and is
    reached through SSH. Run this again to upgrade it: its services keep running.

    \b
    Examples:
      runeya agent install me@big.example.com --name big
      runeya agent install big --workdir /srv/shop --systemd
    """
    import asyncio

    from ...controller.agents.ssh.installation import install_agent
    from ...controller.agents.ssh.options import InstallOptions
    from ...controller.agents.ssh.target import Target
    from ..views.agent_install import InstallView

    requests = InstallOptions(
        Target.parse(host), name, workdir, port, systemd, python, wheels, host_keys, new_passphrase
    )
    store = open_store()
    with InstallView() as view:
        edited = asyncio.run(install_agent(store, requests, view))
    report(edited)
