"""Starting and stopping an agent that serves other machines."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from shlex import quote

from ..agent import warden
from ..agent.home import AgentHome, StoredKey
from ..agent.listening import Listen
from ..agent.policy import Policy
from ..core.daemon import check_start, launch, python_command
from ..core.environment import inheritable
from ..core.errors import BadRequest, RuneyaError
from ..core.loopback import is_loopback
from ..core.passphrase import derive_key, generate_passphrase, require_strong
from .output import note, result, warn


@dataclass(frozen=True)
class Serving:
    listen: Listen
    tls: bool
    detach: bool
    keep_services: bool
    new_passphrase: bool
    passphrase: str | None = field(repr=False)


def serve(home: AgentHome, wish: Serving) -> None:
    """Unless it detaches, this process becomes the warden and never returns."""
    if wish.passphrase is not None:
        require_strong(wish.passphrase)
    if (running := home.warden.occupant()) and not (wish.detach or wish.keep_services):
        raise RuneyaError(
            f"An agent already runs on {home.path} (pid {running.pid}).",
            f"Replace it with --detach, give another --state-dir, or run: {_stop_command(home)}",
        )
    home.create()
    Policy(home.policy, home.stacks).rules()
    key, generated = _choose_key(home, wish)
    with _take_over(home, wish.listen) as listener:
        if key != (earlier := home.stored_key()):
            home.store_key(key)
            if earlier:
                warn("The passphrase has changed. Controllers need: runeya agent set --passphrase")
        bound = wish.listen._replace(port=listener.getsockname()[1])
        scheme = "https" if key.fingerprint else "http"
        _introduce(key, generated, scheme, bound)
        _start_warden(home, wish, listener.fileno(), f"{scheme}://{bound}")


def stop(home: AgentHome) -> bool:
    """Returns whether anything ran."""
    running, remains = home.warden.occupant(), home.runtime.has_remains()
    if running and running.pid:
        with suppress(ProcessLookupError):
            os.kill(running.pid, signal.SIGINT)
            os.kill(running.pid, signal.SIGCONT)
        home.warden.wait_until_free(float("inf"))  # each service has its own timeout
    warden.sweep(home)
    return bool(running or remains)


def _choose_key(home: AgentHome, wish: Serving) -> tuple[StoredKey, str | None]:
    """Also returns the passphrase, if it was generated."""
    fingerprint = None
    if wish.tls or not is_loopback(wish.listen.host):
        from ..agent.certificate import provide_certificate

        fingerprint = provide_certificate(home.certificate)
    if wish.passphrase is not None:
        return StoredKey(derive_key(wish.passphrase, fingerprint), fingerprint), None
    if wish.new_passphrase or not (stored := home.stored_key()):
        generated = generate_passphrase()
        return StoredKey(derive_key(generated, fingerprint), fingerprint), generated
    if stored.fingerprint != fingerprint:
        made_for = "another certificate" if fingerprint else "TLS"
        raise BadRequest(
            f"The stored key was made for {made_for if stored.fingerprint else 'plain HTTP'}.",
            ("" if fingerprint else "Add --tls. Or: ")
            + "Set RUNEYA_AGENT_PASSPHRASE, or give --new-passphrase.",
        )
    return stored, None


def _take_over(home: AgentHome, listen: Listen) -> socket.socket:
    """Have the running agent, if any, leave its services to us."""
    running = home.warden.occupant()
    may_hold_port = running.url.endswith(f":{listen.port}") if running else True
    listener = None if may_hold_port else listen.bind()  # so that a bad address ends nothing
    if running and running.pid:
        if may_hold_port:
            listen._replace(port=0).bind().close()
        with suppress(ProcessLookupError):
            os.kill(running.pid, warden.HAND_OVER)
        if not home.warden.wait_until_free(15):
            home.warden.evict(running.pid, grace=0)
    if agent := home.runtime.agent.occupant():
        home.runtime.agent.evict(agent.pid)
    return listener or _bind_when_free(listen, patient=bool(running or agent))


def _bind_when_free(listen: Listen, patient: bool) -> socket.socket:
    """A process that exits may let go of its lock an instant before its port."""
    deadline = time.monotonic() + (2 if patient else 0)
    while time.monotonic() < deadline:
        with suppress(RuneyaError):
            return listen.bind()
        time.sleep(0.02)
    return listen.bind()


def _introduce(key: StoredKey, generated: str | None, scheme: str, bound: Listen) -> None:
    if generated:
        result(f"Passphrase: {generated}")
        note("It is shown only this once. Whoever has it can run commands here, as you.")
    if key.fingerprint:
        note(f"Certificate: {key.fingerprint}")
    if bound.host in ("0.0.0.0", "::"):
        bound = bound._replace(host=socket.gethostname())
    note(f"To pair, run in a checkout: runeya agent add NAME {scheme}://{bound}")


def _start_warden(home: AgentHome, wish: Serving, listener: int, url: str) -> None:
    argv = [*python_command("runeya.agent.warden"), str(home.path), str(listener), url]
    argv += [warden.KEEP_SERVICES] * wish.keep_services
    environment = inheritable(os.environ)
    if not wish.detach:
        sys.stdout.flush()
        os.set_inheritable(listener, True)
        os.execve(argv[0], argv, environment)
    process = launch([*argv, warden.DETACHED], environment, home.warden.log, (listener,))
    process.returncode = 0  # a daemon is not ours to wait for
    assert process.stdin and process.stdout
    with process.stdin, process.stdout:
        check_start(process.stdout.readline(), "agent", home.warden.log)
    note(f"Listening at {url}. To stop it: {_stop_command(home)}")


def _stop_command(home: AgentHome) -> str:
    usual = home.path == AgentHome().path
    return "runeya agent stop" + ("" if usual else f" --state-dir {quote(str(home.path))}")
