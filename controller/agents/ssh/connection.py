"""Logging in to a host as the user's own `ssh` would, with keys from ssh-agent and from files.

Nothing here asks for a password, since the controller must be able to log in again on its own.
"""

import asyncio
import os
import signal
import socket
import subprocess
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from shlex import join

from ....core.concurrency import within
from ....core.errors import RuneyaError, Unauthorized, Unreachable
from ....core.wording import counted
from .host_keys import Consent, KnownHost, refuse
from .library import asyncssh, get_encryption_algs, get_kex_algs, get_mac_algs
from .settings import Settings, read_settings
from .target import Target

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


# A ProxyCommand as OpenSSH runs it. asyncssh would use no shell, and take its stderr for data.


@contextmanager
def open_proxy(command: str) -> Iterator[socket.socket]:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            argv, end = ["/bin/sh", "-c", f"exec {command}"], theirs.fileno()
            process = subprocess.Popen(argv, stdin=end, stdout=end, start_new_session=True)
        try:
            yield ours
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


_KEEPALIVE_SECONDS = 5
_KEEPALIVES_MISSED = 3
_MOST_HOPS = 8
# asyncssh prefers ChaCha20, which costs it several cipher set-ups for each packet.
_FAST_CIPHERS = ("aes128-gcm@openssh.com", "aes256-gcm@openssh.com")


@asynccontextmanager
async def connect(
    target: Target, consent: Consent = refuse
) -> AsyncIterator[asyncssh.SSHClientConnection]:
    """We make each jump ourselves: asyncssh would make them without our checks."""
    async with AsyncExitStack() as stack:
        connection = None
        for hop in await asyncio.to_thread(_route, target):
            connection = await _log_in(hop, connection, consent, stack)
            stack.push_async_callback(_close, connection)
        assert connection
        yield connection


def _route(target: Target, depth: int = 0) -> list[Settings]:
    """As with OpenSSH, only the first of several jump hosts may have jumps of its own."""
    if depth > _MOST_HOPS:
        raise Unreachable(
            f"The ProxyJump lines of your SSH configuration go round in a circle at {target}.",
            "Give the jump host `ProxyJump none`, above the line that matches it.",
        )
    settings = read_settings(target)
    if not settings.jumps:
        return [settings]
    first, *rest = settings.jumps
    return [*_route(first, depth + 1), *map(read_settings, rest), settings]


async def _log_in(
    settings: Settings,
    through: asyncssh.SSHClientConnection | None,
    consent: Consent,
    stack: AsyncExitStack,
) -> asyncssh.SSHClientConnection:
    known = await asyncio.to_thread(KnownHost, settings)
    async with open_identities(settings) as identities:
        while True:
            client, proxy = _Client(identities, known), None
            try:
                if settings.proxy_command and not through:
                    proxy = stack.enter_context(open_proxy(settings.proxy_command))
                async with asyncio.timeout(settings.connect_seconds):
                    return await _attempt(settings, through, proxy, known, client)
            except (asyncssh.Error, OSError, ValueError) as error:
                if not client.stranger:
                    raise _explain(error, settings, client) from None
            # Asked between two connections, so that no timeout runs while the user thinks.
            known.trust(client.stranger, consent)


async def _attempt(
    settings: Settings,
    through: asyncssh.SSHClientConnection | None,
    proxy: socket.socket | None,
    known: KnownHost,
    client: "_Client",
) -> asyncssh.SSHClientConnection:
    # The known kinds of key come first. Others follow, so that a host which has only another
    # kind is reported as changed, and not as having no algorithm in common with us.
    kinds = [kind.decode() for key in known.keys for kind in key.sig_algorithms]
    kinds += [kind.decode() for kind in asyncssh.public_key.get_default_public_key_algs()]
    if known.authorities:
        kinds[:0] = [kind.decode() for kind in asyncssh.public_key.get_default_certificate_algs()]
    supported = asyncssh.public_key.get_public_key_algs()
    supported = supported + asyncssh.public_key.get_certificate_algs()
    ciphers = sorted(settings.ciphers, key=lambda name: name not in _FAST_CIPHERS)
    return await asyncssh.connect(
        settings.hostname,
        settings.port,
        username=settings.user,
        config=None,  # ssh has read it
        family=settings.family,
        local_addr=(settings.bind_address, 0) if settings.bind_address else (),
        tunnel=through,
        sock=proxy,
        proxy_command=None,
        client_factory=lambda: client,
        known_hosts=([], [], known.revoked),  # given the rest, it would offer no other kind
        server_host_key_algs=_usable(kinds, supported),
        x509_trusted_certs=None,
        client_keys=None,
        preferred_auth="publickey",
        gss_host=None,
        agent_forwarding=False,
        x11_forwarding=False,
        request_pty=False,
        encryption_algs=_usable(ciphers, get_encryption_algs()),
        kex_algs=_usable(settings.key_exchanges, get_kex_algs()),
        mac_algs=_usable(settings.macs, get_mac_algs()),
        connect_timeout=None,
        keepalive_interval=_KEEPALIVE_SECONDS,
        keepalive_count_max=_KEEPALIVES_MISSED,
    )


def _usable(kinds: list[str], supported: Sequence[bytes]) -> list[str]:
    return [kind for kind in dict.fromkeys(kinds) if kind.encode() in supported]


class _Client(asyncssh.SSHClient):
    def __init__(self, identities: Identities, known: KnownHost) -> None:
        self._known = known
        self.identities = identities
        self.stranger: asyncssh.SSHKey | None = None
        self.offered_keys = False

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.stranger = None if key in self._known.keys else key
        return not self.stranger

    def validate_host_ca_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        return key in self._known.authorities

    def public_key_auth_requested(self) -> list[asyncssh.SSHKeyPair] | None:
        offered, self.offered_keys = self.offered_keys, True
        return None if offered else self.identities.keys


def _explain(error: Exception, settings: Settings, client: _Client) -> RuneyaError:
    target = settings.target
    if isinstance(error, asyncssh.PermissionDenied):
        return client.identities.refusal()
    if isinstance(error, asyncssh.HostKeyNotVerifiable):
        return Unauthorized(
            f"The SSH host key of {target} is refused: {error.reason}.",
            "Ask whoever runs the host for its current key, and put that in known_hosts.",
        )
    if "too many authentication failures" in str(error).lower():
        return Unauthorized(
            f"{target} hung up after too many wrong SSH keys.",
            "Name the right key as its IdentityFile in ~/.ssh/config.",
        )
    if isinstance(error, TimeoutError):
        cause = f"no answer within {settings.connect_seconds:g} s"
    elif isinstance(error, OSError) and error.errno and not isinstance(error, socket.gaierror):
        cause = os.strerror(error.errno)
    else:
        cause = getattr(error, "strerror", None) or str(error)
    return Unreachable(
        f"Can't reach {target} over SSH ({settings.hostname}, port {settings.port}): {cause}.",
        f"Check that `{target.command()}` works.",
    )


async def _close(connection: asyncssh.SSHClientConnection) -> None:
    connection.close()
    if not await within(2, connection.wait_closed()):
        connection.abort()
