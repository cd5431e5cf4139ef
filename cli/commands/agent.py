"""runeya agent"""

import sys
from typing import TYPE_CHECKING, Any

import click

from ...core.clock import describe_seconds, epoch_ms
from ...core.errors import BadRequest
from ..arguments.options import json_option
from ..arguments.secret_input import read_value
from ..group import Group
from ..views.output import note, print_json, print_table, result, warn
from .agent_install import install
from .agent_serve import policy, serve, stop
from .editing import one_line, open_store, report

if TYPE_CHECKING:
    from ...controller.state.store.state_store import StateStore

Row = dict[str, Any]


@click.group(cls=Group, commands=[serve, stop, policy, install])
def agent() -> None:
    """Run services on other machines.

    \b
    Examples:
      runeya agent serve                          on the other machine
      runeya agent add big https://big.lan:9546   here, with the passphrase that it showed
      runeya service set db agentId=big && runeya up -d
    """


@agent.command()
@click.argument("name")
@click.argument("url")
@click.option("--workdir", metavar="DIR", help="The folder over there that stands for the root.")
@click.option("--replace", is_flag=True, help="Pair again, and accept a new certificate.")
def add(name: str, url: str, workdir: str | None, replace: bool) -> None:
    """Pair with an agent, and pin its certificate.

    The passphrase comes from a prompt or stdin. URL is https://HOST[:PORT],
    ssh://[USER@]HOST[:SSHPORT][/AGENTPORT], or http:// on loopback.

    \b
    Examples:
      runeya agent add big https://big.lan:9546 --workdir '~/shop'
    """
    import asyncio

    from ...controller.agents.pairing import check_pairable, pair

    store = open_store()
    check_pairable(store, name, url, replace)
    passphrase, asks = _read_passphrase(), _is_interactive()
    pairing = pair(store, name, url, passphrase, workdir=workdir, replace=replace, interactive=asks)
    report(asyncio.run(pairing))


@agent.command("list")
@json_option
def list_agents(as_json: bool) -> None:
    """Show whether each agent answers, and how it is.

    \b
    Examples:
      runeya agent list --json
    """
    from ..client.connection import Client, NotRunning, find_stack

    data = find_stack()
    try:
        rows = Client(data).get("/agents")
    except NotRunning:
        rows = _probe_all(open_store(data))
    if as_json:
        return print_json(rows)
    header = ["AGENT", "STATE", "URL", "LATENCY", "VERSION", "LOAD", "SERVICES", "LAST SEEN"]
    print_table(header, [_cells(row) for row in rows])
    for row in rows:
        if row["problem"] and not row["local"]:
            note(one_line(f"{row['name']}: {row['problem']}"))
    return None


@agent.command("set")
@click.argument("name")
@click.option("--url", metavar="URL", help="Where it is now. Its certificate must be the same.")
@click.option("--workdir", metavar="DIR", help="The root over there; '' for the agent's own.")
@click.option("--passphrase", is_flag=True, help="Enter its passphrase again, as after a rotation.")
def change(name: str, url: str | None, workdir: str | None, passphrase: bool) -> None:
    """Change how an agent is reached, or its workdir.

    \b
    Examples:
      runeya agent set big --url https://big.example.com:9546
      runeya agent set big --passphrase
    """
    import asyncio

    from ...controller.agents.pairing import amend

    changes: dict[str, str | None] = {"url": url} if url else {}
    changes |= {} if workdir is None else {"workdir": workdir}
    if not (changes or passphrase):
        raise BadRequest("There is nothing to change.", "Give --url, --workdir or --passphrase.")
    store = _store_with(name)
    given = _read_passphrase() if passphrase else None
    report(asyncio.run(amend(store, name, changes, given, interactive=_is_interactive())))


@agent.command()
@click.argument("name")
@click.option("--passphrase", is_flag=True, help="Enter the new one, in place of generating it.")
def rotate(name: str, passphrase: bool) -> None:
    """Give an agent a new passphrase. Its services run on.

    Every other checkout is locked out until it runs 'runeya agent set NAME --passphrase'.

    \b
    Examples:
      runeya agent rotate big
    """
    import asyncio

    from ...controller.agents import pairing
    from ...core.protocol.passphrase import generate_passphrase

    store = _store_with(name)
    new = _read_passphrase() if passphrase else generate_passphrase()
    if not passphrase:  # first, so that no failure can leave the agent with one that nobody knows
        result(f"New passphrase: {new}")
    report(asyncio.run(pairing.rotate(store, name, new, interactive=_is_interactive())))


@agent.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Even if services may still run there.")
def rm(name: str, force: bool) -> None:
    """Forget an agent. The agent itself keeps running.

    \b
    Examples:
      runeya agent rm big
    """
    from ...controller.agents.pairing import unpair

    report(unpair(open_store(), name, force=force))


@agent.command()
@click.argument("service")
@click.argument("name", metavar="[AGENT]", required=False)
@click.option("--reset", is_flag=True, help="Go back to what services.json says.")
@click.option("--sync", is_flag=True, help="Also copy your files there, and keep them current.")
def place(service: str, name: str | None, reset: bool, sync: bool) -> None:
    """Run a service on another agent, for you alone.

    It is a personal override, which stays out of git.

    \b
    Examples:
      runeya agent place db local
      runeya agent place api buildbox --sync
      runeya agent place db --reset
    """
    from ...controller.state.edits.agents import place_service

    if reset == (name is not None):
        raise BadRequest("Give either an agent or --reset.", "'local' is this machine.")
    if sync and name in (None, "local"):
        raise BadRequest("--sync is for another machine.", "Name its agent, or leave --sync out.")
    report(place_service(open_store(), service, name, sync=sync))


def _store_with(name: str) -> "StateStore":
    from ...controller.state.edits.agents import paired_agent

    store = open_store()
    paired_agent(store.inspect().stack, name)
    return store


def _is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _read_passphrase() -> str:
    if _is_interactive():
        return click.prompt("Passphrase", hide_input=True, err=True)
    return read_value("the passphrase")


def _probe_all(store: "StateStore") -> list[Row]:
    import asyncio

    from ...controller.agents.host_stats import AgentStats
    from ...controller.agents.listing import local_row
    from ...controller.agents.pairing import probe
    from ...controller.state.config.agent_records import paired_agents
    from ..client.connection import NotRunning

    inspection = store.inspect()
    for problem in inspection.problems:
        if problem.message.startswith("agents.json"):
            warn(str(problem))

    async def probe_all() -> list[Row]:
        probes = (probe(store, each.id) for each in paired_agents(inspection.stack))
        return [row.to_json() for row in await asyncio.gather(*probes)]

    own = local_row(inspection.stack, None, AgentStats(), NotRunning())
    return [own.to_json(), *asyncio.run(probe_all())]


def _cells(row: Row) -> list[str]:
    if row["reachable"]:
        state, seen = click.style("reachable", fg="green"), "now"
    else:
        state = "stopped" if row["local"] else click.style("unreachable", fg="red")
        ago = row["lastSeenAt"] and describe_seconds(max(epoch_ms() - row["lastSeenAt"], 0) / 1000)
        seen = f"{ago} ago" if ago else ""
    return [
        one_line(row["name"]),
        state,
        one_line(row["url"] or ""),
        "" if row["latencyMs"] is None else f"{row['latencyMs']:.1f} ms",
        one_line(row["version"] or ""),
        "" if row["load"] is None else f"{row['load']:.2f} of {row['cpus']}",
        str(row["services"]),
        seen,
    ]
