"""From an empty process to a controller that answers."""

import asyncio
import os
import secrets
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from aiohttp import web

from ..core.concurrency import race
from ..core.errors import BadRequest, RuneyaError
from ..core.http_server import serving_http
from ..core.paths import DataDir
from ..core.process.daemon import keep_pid_lock, listen_on_loopback, report_start
from ..core.process.forking import calling_in_child
from ..core.process.garbage_collection import collect_garbage
from ..core.process.loading import loading_quickly
from ..core.process.runtime import Address, RuntimeDir
from ..core.protocol.wire import Wire
from ..core.version import VERSION
from .plan.live_state import LiveState
from .state.applied import unfinished_elsewhere
from .state.secrets.local_agent import local_passphrase
from .state.store.state_store import StateStore

FIRST_PORT = 9545


@dataclass(frozen=True, slots=True)
class _Identity(Wire):
    """What stays the same from `up` to `down`, however often the controller is replaced."""

    stack_id: str
    token: str
    port: int | None = None


async def serve(
    data: DataDir, runtime: RuntimeDir, revived: bool, agent: subprocess.Popen[bytes] | None
) -> bool:
    """Returns whether the stack was taken down."""
    state = LiveState(StateStore(data), runtime.backup)
    resuming = revived or bool(unfinished_elsewhere(data))
    if not resuming:
        state.check()  # a new stack needs valid files, and invalid ones are left as they are
    # This also keeps the 7 MiB of `cryptography` out of a controller that has no secret to read.
    set_up = partial(_set_up_files, StateStore(data), seed=not resuming)
    with calling_in_child([set_up]) as results, loading_quickly():
        from .agents.local import LocalAgent
        from .api.server import build_app
        from .app import Controller
        from .jobs.task_scheduler import run_scheduled_tasks
        from .reconcile.reconciler import Reconciler

        passphrase = next(results)
    keeper_survived = bool(runtime.keeper.holder())  # asked before an agent can start one
    identity = _identity(runtime, state.store, resuming)
    state.store.folder.may_create = False
    local = LocalAgent(data, runtime, passphrase, agent)
    await state.await_current()
    with listen_on_loopback(_first_port(), identity.port, reserved_ports(runtime)) as listener:
        identity = replace(identity, port=listener.getsockname()[1])
        runtime.write(runtime.identity, identity.dumps().encode())
        address = Address(os.getpid(), VERSION, f"http://127.0.0.1:{identity.port}", identity.token)
        reconciler = Reconciler(data, state, identity.stack_id, revived)
        reconciler.keeper_survived = keeper_survived
        controller = Controller(reconciler, local, identity.stack_id, runtime, address)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, controller.finished.set)
        asyncio.get_running_loop().add_signal_handler(
            signal.SIGCONT, lambda: keep_pid_lock(runtime.controller) or controller.finished.set()
        )
        runner = web.AppRunner(
            build_app(controller), access_log=None, handler_cancellation=True, shutdown_timeout=0.02
        )
        async with serving_http(runner, listener):
            runtime.controller.announce(address)
            report_start()
            controller.events.add("controller_started", {"version": VERSION, "revived": revived})
            await race(
                controller.run(),
                reconciler.fleet.run(),
                run_scheduled_tasks(reconciler),
                collect_garbage(),
            )
    if controller.is_down and controller.removal.is_removed():
        controller.removal.erase_records(runtime)
    return controller.is_down


def reserved_ports(runtime: RuntimeDir) -> set[int]:
    """List the live stacks' ports, which stay theirs while a controller is being replaced."""
    ports = set[int]()
    for path in runtime.path.parent.glob(f"*/{runtime.identity.name}"):
        with suppress(OSError, BadRequest):
            port = _Identity.loads(path.read_bytes()).port
            if port and path != runtime.identity and RuntimeDir(path.parent).is_live():
                ports.add(port)
    return ports


def _identity(runtime: RuntimeDir, store: StateStore, resuming: bool) -> _Identity:
    """A stack that runs must stay in reach whatever has become of its files."""
    if resuming:
        with suppress(OSError, BadRequest):
            return _Identity.loads(runtime.identity.read_bytes())
    return _Identity(store.stack_id(), secrets.token_urlsafe(32))


def _set_up_files(store: StateStore, seed: bool) -> str:
    """Create what is missing, and return the local agent's passphrase."""
    if seed:
        store.seed()
    store.folder.may_create = False
    if store.data.path.is_dir():
        with suppress(OSError, RuneyaError):
            return local_passphrase(store)
    return secrets.token_urlsafe(32)  # an agent that knows another is simply replaced


def _first_port() -> int:
    text = os.environ.get("RUNEYA_FIRST_PORT") or str(FIRST_PORT)
    if not (text.isdecimal() and 1024 <= int(text) <= 60_000):
        raise RuneyaError("RUNEYA_FIRST_PORT is not a port from 1024 to 60000.", "Unset it.")
    return int(text)
