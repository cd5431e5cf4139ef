"""What the user's SSH configuration says about one host, as `ssh -G` resolves it."""

import hashlib
import os
import pwd
import re
import socket
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ....core.errors import Unreachable
from .target import Target

_CONNECT_SECONDS = 20
_RESOLVE_SECONDS = 60  # `Match exec` runs the user's programs
_FAMILIES = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}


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
    ciphers: list[str]
    key_exchanges: list[str]
    macs: list[str]
    family: int
    bind_address: str | None
    connect_seconds: float


def read_settings(target: Target) -> Settings:
    options = _ask_ssh(target)

    def said(option: str) -> str:
        return next((value for value in options[option] if value != "none"), "")

    hostname, port, user = said("hostname"), int(said("port")), said("user")
    # `ssh -G` leaves the tokens of some options for the moment that it would use them.
    local = socket.gethostname()
    tokens = {"h": hostname, "n": target.host, "p": str(port), "r": user, "%": "%"}
    tokens |= {"k": said("hostkeyalias") or target.host, "j": said("proxyjump")}
    tokens |= {"d": str(Path.home()), "u": _account().pw_name, "i": str(os.getuid())}
    tokens |= {"l": local, "L": local.partition(".")[0]}
    tokens["C"] = hashlib.sha1(f"{local}{hostname}{port}{user}{tokens['j']}".encode()).hexdigest()

    def expand(text: str) -> str:
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def key_files(option: str) -> list[Path]:
        names = (name for name in options[option] if name != "none")
        return [Path(os.path.expanduser(os.path.expandvars(expand(name)))) for name in names]

    def known_hosts(option: str) -> list[Path]:
        # The names come unquoted, so only the start of a path tells where the last one ended.
        return [_under_home(name) for name in re.split(r" (?=[/~])", said(option)) if name]

    return Settings(
        target=target,
        hostname=hostname,
        port=port,
        user=user,
        jumps=[Target.parse(hop) for hop in expand(said("proxyjump")).split(",") if hop],
        proxy_command=expand(said("proxycommand")) or None,
        key_name=said("hostkeyalias") or (hostname if port == 22 else f"[{hostname}]:{port}"),
        user_known_hosts=known_hosts("userknownhostsfile"),
        system_known_hosts=known_hosts("globalknownhostsfile"),
        identities=key_files("identityfile"),
        identities_only=said("identitiesonly") == "yes",
        certificates=key_files("certificatefile"),
        agent_socket=_agent_socket(next(iter(options["identityagent"]), "SSH_AUTH_SOCK")),
        ciphers=said("ciphers").split(","),
        key_exchanges=said("kexalgorithms").split(","),
        macs=said("macs").split(","),
        family=_FAMILIES.get(said("addressfamily"), socket.AF_UNSPEC),
        bind_address=said("bindaddress") or None,
        connect_seconds=int(said("connecttimeout") or 0) or _CONNECT_SECONDS,
    )


def _ask_ssh(target: Target) -> defaultdict[str, list[str]]:
    """Return each option's values, by its name in lower case."""
    argv = ["ssh", "-G", "-T"]
    if Path.home() != Path(_account().pw_dir):  # ssh itself ignores HOME
        config = Path.home() / ".ssh" / "config"
        argv += ["-F", str(config) if config.exists() else os.devnull]
    argv += ["-l", target.user] if target.user else []
    argv += ["-p", str(target.port)] if target.port else []
    argv += ["--", target.host]
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_RESOLVE_SECONDS
        )
    except OSError as error:
        fix = "Install the OpenSSH client; on Debian and Ubuntu it is openssh-client."
        raise Unreachable(f"Can't run ssh: {error.strerror}.", fix) from None
    except subprocess.TimeoutExpired:
        late = f"ssh did not read its configuration within {_RESOLVE_SECONDS} s."
        raise Unreachable(late, "Check its `Match exec` commands.") from None
    if done.returncode:
        cause = " ".join(done.stderr.decode("utf-8", "replace").split()).rstrip(".")
        raise Unreachable(f"Your SSH configuration can't be used: {cause}.", "Fix that line.")
    options = defaultdict(list)
    for line in os.fsdecode(done.stdout).splitlines():
        name, _, value = line.partition(" ")
        options[name].append(value)
    return options


def _account() -> pwd.struct_passwd:
    return pwd.getpwuid(os.getuid())


def _under_home(name: str) -> Path:
    """Apply HOME to a path in which ssh has expanded `~` to the account's own folder."""
    path, account = Path(os.path.expanduser(name)), Path(_account().pw_dir)
    if path.is_relative_to(account) and not path.is_relative_to(Path.home()):
        return Path.home() / path.relative_to(account)
    return path


def _agent_socket(said: str) -> str | None:
    if said == "SSH_AUTH_SOCK" or said.startswith("$"):
        return os.environ.get(said.removeprefix("$")) or None
    return None if said == "none" else str(_under_home(said))
