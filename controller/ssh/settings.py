"""What the user's ~/.ssh/config says about one host."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import Unreachable
from .library import asyncssh
from .target import Target

_DEFAULT_IDENTITIES = ("id_ed25519", "id_ecdsa", "id_rsa")
_USER_KNOWN_HOSTS = ("~/.ssh/known_hosts", "~/.ssh/known_hosts2")
_SYSTEM_KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts",)
_CONNECT_SECONDS = 20


@dataclass(frozen=True)
class Settings:
    target: Target
    hostname: str
    port: int
    user: str
    jumps: list[Target]
    proxy_command: str | None
    key_name: str  # what known_hosts calls the host
    user_known_hosts: list[Path]
    system_known_hosts: list[Path]
    identities: list[Path]
    identities_only: bool
    certificates: list[Path]
    agent_socket: str | None
    names_ciphers: bool
    connect_seconds: float


def read_settings(target: Target) -> Settings:
    try:
        options = asyncssh.SSHClientConnectionOptions(
            config=(), host=target.host, client_keys=None, **user_and_port(target)
        )
        if options.config.has_match_final():
            options.update(reload=True, final=True)
    except (ValueError, OSError) as error:
        fix = "Mend that line."
        if "Extra data at end: #" in str(error):
            fix = "Move the comment to a line of its own."
        raise Unreachable(f"Your SSH configuration can't be used: {error}.", fix) from None
    said: Any = options.config.get
    hostname, port = options.host.lower(), options.port
    tokens = {"d": "~", "h": hostname, "n": target.host, "p": str(port), "r": options.username}
    tokens |= {"k": said("HostKeyAlias") or target.host, "%": "%"}

    def paths(option: str, default: tuple[str, ...] = ()) -> list[Path]:
        return [Path(os.path.expanduser(each)) for each in said(option, default)]

    def known_hosts(option: str, default: tuple[str, ...]) -> list[Path]:
        names = (
            re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), each)
            for each in said(option, default)
        )
        return [Path(os.path.expanduser(name)) for name in names]

    return Settings(
        target=target,
        hostname=hostname,
        port=port,
        user=options.username,
        jumps=[Target.parse(hop) for hop in (said("ProxyJump") or "").split(",") if hop],
        proxy_command=_proxy_command(said("ProxyCommand")),
        key_name=said("HostKeyAlias") or (hostname if port == 22 else f"[{hostname}]:{port}"),
        user_known_hosts=known_hosts("UserKnownHostsFile", _USER_KNOWN_HOSTS),
        system_known_hosts=known_hosts("GlobalKnownHostsFile", _SYSTEM_KNOWN_HOSTS),
        identities=paths("IdentityFile", tuple(f"~/.ssh/{name}" for name in _DEFAULT_IDENTITIES)),
        identities_only=bool(said("IdentitiesOnly")),
        certificates=paths("CertificateFile"),
        agent_socket=_agent_socket(said("IdentityAgent", "SSH_AUTH_SOCK")),
        names_ciphers=bool(said("Ciphers")),
        connect_seconds=said("ConnectTimeout") or _CONNECT_SECONDS,
    )


def user_and_port(target: Target) -> dict[str, Any]:
    """To asyncssh, an empty tuple means "as configured"."""
    return {"username": target.user or (), "port": target.port or ()}


def _proxy_command(said: str | None) -> str | None:
    return said.lstrip("= \t") if said else None


def _agent_socket(said: str | None) -> str | None:
    if said and (said == "SSH_AUTH_SOCK" or said.startswith("$")):
        return os.environ.get(said.removeprefix("$")) or None
    return os.path.expanduser(said) if said else None
