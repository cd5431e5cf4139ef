"""Starting the proxy. Its lock and sockets are taken first and handed over, so nobody waits."""

import errno
import os
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from ...core.errors import RuneyaError
from ...core.loopback import is_loopback
from ...core.process.daemon import bare_environment, launch, python_command
from ...core.process.listeners import answering, describe_holder, listeners
from ...core.process.runtime import Address, PidLock, user_runtime_folder
from ...core.version import VERSION
from .settings import ProxySettings, proxy_home

_MODULE = "runeya.controller.proxy"
_CHOOSE_ANOTHER = "Choose another port: runeya proxy port NUMBER"


def proxy_lock() -> PidLock:
    return PidLock(user_runtime_folder() / "proxy.lock")


def control_path(lock: Path) -> Path:
    return lock.with_suffix(".sock")


def launch_proxy(settings: ProxySettings) -> subprocess.Popen[bytes] | None:
    """Start the proxy, unless it runs."""
    lock = proxy_lock()
    if not lock.take(timeout=0):
        return None
    with ExitStack() as held:
        held.callback(lock.let_go)
        if settings.https:
            from .authority import Authority

            Authority(proxy_home())  # a damaged one is reported from here
        sockets = [held.enter_context(each) for each in listen(settings.port)]
        control = held.enter_context(socket.socket(socket.AF_UNIX))
        control_path(lock.path).unlink(missing_ok=True)
        control.bind(str(control_path(lock.path)))
        control.listen(128)
        descriptors = [lock.descriptor, *(each.fileno() for each in (control, *sockets))]
        authority = str(proxy_home()) if settings.https else ""
        argv = [*python_command(_MODULE), str(lock.path), authority, *map(str, descriptors)]
        process = launch(argv, bare_environment(), lock.log, descriptors)
        for pipe in filter(None, (process.stdin, process.stdout)):
            pipe.close()
        lock.announce(Address(process.pid, VERSION, settings.url("localhost")))
        return process


def listen(port: int) -> list[socket.socket]:
    """Bind the port on loopback, or say what prevents that."""
    chosen = os.environ.get("RUNEYA_PROXY_ADDRESS")
    if chosen and not is_loopback(chosen):
        raise RuneyaError(
            f"RUNEYA_PROXY_ADDRESS is {chosen}, which is not a loopback address.", "Unset it."
        )
    sockets: list[socket.socket] = []
    for host in [chosen] if chosen else ["127.0.0.1", "::1"]:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            sockets.append(socket.create_server((host, port), family=family, backlog=1024))
        except OSError as error:
            if sockets and error.errno != errno.EADDRINUSE:
                break  # the machine has no IPv6
            for each in sockets:
                each.close()
            if error.errno == errno.EADDRINUSE:
                raise _taken(host, port) from None
            problem = f"The proxy can't listen on port {port}: {os.strerror(error.errno or 0)}."
            raise RuneyaError(problem, _CHOOSE_ANOTHER) from None
    return sockets


def _taken(host: str, port: int) -> RuneyaError:
    """Name the holder. A proxy of ours that lost its lock to a cleaner is told to make way."""
    import psutil

    found, lock = answering(listeners(), host, port), proxy_lock()
    holder = lock.holder()
    for pid in {each.pid for each in found if each.pid} - {holder and holder.pid}:
        with suppress(psutil.Error, ProcessLookupError):
            if {_MODULE, str(lock.path)} <= set(psutil.Process(pid).cmdline()):
                os.kill(pid, signal.SIGTERM)
                return ProxyLeaving(f"An earlier proxy still has port {port}.", _CHOOSE_ANOTHER)
    return RuneyaError(
        f"The proxy's port, {port}, is taken by {describe_holder(found)}.", _CHOOSE_ANOTHER
    )


class ProxyLeaving(RuneyaError):
    """The port will be free in a moment."""
