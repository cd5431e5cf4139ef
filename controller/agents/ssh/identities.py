"""The keys that we offer a host, from ssh-agent and from files.

Nothing here asks for a password, since the controller must be able to log in again on its own.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from shlex import join

from ....core.errors import Unauthorized
from ....core.wording import counted
from .library import asyncssh
from .settings import Settings

_AGENT_SECONDS = 10


@dataclass
class Identities:
    settings: Settings
    keys: list[asyncssh.SSHKeyPair] = field(default_factory=list)
    locked: list[Path] = field(default_factory=list)  # encrypted, and not in ssh-agent
    agent_is_silent: bool = False

    def refusal(self) -> Unauthorized:
        settings, count = self.settings, len(self.keys)
        tried = f"{counted(count, 'key')} tried" if count else "no key to try"
        message = f"{settings.target} refused to log {settings.user} in over SSH ({tried})."
        if self.agent_is_silent:
            return Unauthorized(
                f"{message} No ssh-agent answers at {settings.agent_socket}.",
                "Start ssh-agent and run `ssh-add`. A stack that is up still uses the "
                "SSH_AUTH_SOCK that it started with, unless ~/.ssh/config names an IdentityAgent.",
            )
        if self.locked:
            return Unauthorized(
                f"{message} {self.locked[0]} needs a passphrase.",
                f"Run `{join(['ssh-add', str(self.locked[0])])}`, so that ssh-agent holds it.",
            )
        return Unauthorized(
            message,
            f"Check the user's name, or run `{settings.target.command('ssh-copy-id')}`. A password "
            "won't do, because the controller logs in unattended.",
        )


@asynccontextmanager
async def open_identities(settings: Settings) -> AsyncIterator[Identities]:
    """ssh-agent's keys can sign only inside the block."""
    identities = Identities(settings)
    async with AsyncExitStack() as stack:
        held: list[asyncssh.SSHKeyPair] = []
        if settings.agent_socket:
            try:
                async with asyncio.timeout(_AGENT_SECONDS):
                    agent = asyncssh.SSHAgentClient(settings.agent_socket)
                    held = list(await (await stack.enter_async_context(agent)).get_keys())
            except (OSError, ValueError):
                identities.agent_is_silent = True
        await asyncio.to_thread(_gather, identities, held)
        yield identities


def _gather(identities: Identities, held: list[asyncssh.SSHKeyPair]) -> None:
    settings = identities.settings
    certificates = [path for path in settings.certificates if path.is_file()]
    named: list[asyncssh.SSHKeyPair] = []
    from_files: list[asyncssh.SSHKeyPair] = []
    for path in settings.identities:
        public = _public_half(path)
        if in_agent := [key for key in held if key.key_public_data == public]:
            named += in_agent
            continue
        try:
            from_files += asyncssh.load_keypairs([str(path)], certlist=certificates)
        except (OSError, ValueError) as error:  # a missing file is no fault, as with OpenSSH
            if "passphrase" in str(error).lower():
                identities.locked.append(path)
    # The named ones go first, because a server hangs up after a few wrong keys.
    others = [] if settings.identities_only else [key for key in held if key not in named]
    identities.keys = named + from_files + others


def _public_half(path: Path) -> bytes | None:
    for candidate in (f"{path}.pub", path):
        with suppress(OSError, ValueError):
            return asyncssh.read_public_key(candidate).public_data
    return None
