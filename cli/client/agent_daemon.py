"""Starting and stopping an agent that serves other machines."""

import os
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from shlex import quote

from ...agent.server import launcher
from ...agent.server.home import AgentHome, StoredKey
from ...agent.server.listening import Listen
from ...agent.server.policy import Policy
from ...core.errors import BadRequest, RuneyaError
from ...core.loopback import is_loopback
from ...core.process.daemon import check_start, launch, python_command
from ...core.process.environment import inheritable
from ...core.protocol.passphrase import derive_key, generate_passphrase, require_strong
from ..views.output import note, result, warn


@dataclass(frozen=True)
class Serving:
    listen: Listen
    tls: bool
    detach: bool
    keep_services: bool
    new_passphrase: bool
    passphrase: str | None = field(repr=False)


def serve(home: AgentHome, request: Serving) -> None:
    """Unless it detaches, this process becomes the launcher and never returns."""
    if request.passphrase is not None:
        require_strong(request.passphrase)
    if (running := home.launcher.holder()) and not (request.detach or request.keep_services):
        raise RuneyaError(
            f"An agent already runs on {home.path} (pid {running.pid}).",
            f"Replace it with --detach, give another --state-dir, or run: {_stop_command(home)}",
        )
    home.create()
    Policy(home.policy, home.stacks).rules()
    key, generated = _choose_key(home, request)
    with _take_over(home, request.listen) as listener:
        if key != (earlier := home.stored_key()):
            home.store_key(key)
            if earlier:
                warn("The passphrase has changed. Controllers need: runeya agent set --passphrase")
        bound = request.listen._replace(port=listener.getsockname()[1])
        scheme = "https" if key.fingerprint else "http"
        _introduce(key, generated, scheme, bound)
        _start_launcher(home, request, listener.fileno(), f"{scheme}://{bound}")


def stop(home: AgentHome) -> bool:
    """Returns whether anything ran."""
    running, remains = home.launcher.holder(), home.runtime.has_remains()
    if running and running.pid:
        with suppress(ProcessLookupError):
            os.kill(running.pid, signal.SIGINT)
            os.kill(running.pid, signal.SIGCONT)
        home.launcher.wait_until_free(float("inf"))  # each service has its own timeout
    launcher.sweep(home)
    return bool(running or remains)


def _choose_key(home: AgentHome, request: Serving) -> tuple[StoredKey, str | None]:
    """Also returns the passphrase, if it was generated."""
    fingerprint = None
    if request.tls or not is_loopback(request.listen.host):
        from ...agent.server.certificate import provide_certificate

        fingerprint = provide_certificate(home.certificate)
    if request.passphrase is not None:
        return StoredKey(derive_key(request.passphrase, fingerprint), fingerprint), None
    if request.new_passphrase or not (stored := home.stored_key()):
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
    running = home.launcher.holder()
    may_hold_port = running.url.endswith(f":{listen.port}") if running else True
    listener = None if may_hold_port else listen.bind()  # so that a bad address ends nothing
    if running and running.pid:
        if may_hold_port:
            listen._replace(port=0).bind().close()
        with suppress(ProcessLookupError):
            os.kill(running.pid, launcher.HAND_OVER)
        if not home.launcher.wait_until_free(15):
            home.launcher.evict(running.pid, grace=0)
    if agent := home.runtime.agent.holder():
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


def _start_launcher(home: AgentHome, request: Serving, listener: int, url: str) -> None:
    argv = [*python_command("runeya.agent.server.launcher"), str(home.path), str(listener), url]
    argv += [launcher.KEEP_SERVICES] * request.keep_services
    environment = inheritable(os.environ)
    if not request.detach:
        sys.stdout.flush()
        os.set_inheritable(listener, True)
        os.execve(argv[0], argv, environment)
    process = launch([*argv, launcher.DETACHED], environment, home.launcher.log, (listener,))
    process.returncode = 0  # a daemon is not ours to wait for
    assert process.stdin and process.stdout
    with process.stdin, process.stdout:
        check_start(process.stdout.readline(), "agent", home.launcher.log)
    note(f"Listening at {url}. To stop it: {_stop_command(home)}")


def _stop_command(home: AgentHome) -> str:
    usual = home.path == AgentHome().path
    return "runeya agent stop" + ("" if usual else f" --state-dir {quote(str(home.path))}")
