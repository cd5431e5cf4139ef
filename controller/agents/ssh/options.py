"""What the user asks of an installation, and which pairing that concerns."""

from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from ....core.errors import BadRequest
from ....core.process.runtime import AGENT_PORT
from ...state.config.agent_records import paired_agents
from ...state.models.agent import Agent
from ...state.store.state_store import StateStore
from ..pairing import check_pairable
from .target import Target, parse_agent_url


@dataclass(frozen=True)
class InstallOptions:
    target: Target
    name: str | None = None
    workdir: str | None = None
    port: int | None = None
    systemd: bool | None = None  # None: as before, or else ask
    python: str | None = None
    wheels: Path | None = None
    host_keys: tuple[str, ...] = ()  # fingerprints to trust without asking
    new_passphrase: bool = False


@dataclass(frozen=True)
class Subject:
    """The agent that is installed or upgraded."""

    name: str
    port: int | None  # None: any that is free
    record: Agent | None  # its pairing, if that is to be kept


def find_subject(store: StateStore, requests: InstallOptions) -> Subject:
    """Refuses what can be refused without connecting."""
    target, agents = requests.target, paired_agents(store.load())
    there = {
        each.name: port
        for each in agents
        if each.url.startswith("ssh://")
        for host, port in [parse_agent_url(each.url)]
        if host == target and requests.port in (None, port)
    }
    if not requests.name and len(there) > 1:
        raise BadRequest(
            f"Several agents are on {target}: {', '.join(there)}.", "Choose one with --name."
        )
    name = requests.name or next(iter(there), None) or _name_of(target.host)
    url = target.agent_url(requests.port or AGENT_PORT)
    name = check_pairable(store, name, url, replace=True).name
    record = next((each for each in agents if each.name == name), None)
    if record and name not in there:
        raise BadRequest(
            f"The agent '{name}' is paired at {record.url}, which is another address.",
            "To upgrade it, name the host as that address does. For a new agent, give another "
            f"--name, or first run: runeya agent rm {quote(name)}",
        )
    return Subject(name, there.get(name, requests.port), record)


def _name_of(host: str) -> str:
    """big.example.com is "big"; an address stays whole."""
    first = host.partition(".")[0]
    return host if first.isdecimal() or ":" in host else first
