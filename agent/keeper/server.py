"""The keeper's loop. It decides nothing: it spawns, reaps and holds bytes."""

import fcntl
import json
import os
import selectors
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from . import protocol, spawning
from .child import READ_BYTES, Child, Output

TYPE_CHECKING = False  # importing `typing` would cost the keeper half a megabyte
if TYPE_CHECKING:
    from typing import Any

_READ, _WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE
_LONELY_SECONDS = 60  # with no agent and no child, there is nothing to keep
_INPUT_BYTES = 2**20


class Keeper:
    def __init__(self, folder: str, lock: int, listener: socket.socket) -> None:
        self._folder = folder
        self._lock = lock
        self._selector = selectors.DefaultSelector()
        self._listener = listener
        self._agent: socket.socket | None = None
        self._inbox = bytearray()
        self._outbox = bytearray()
        self._children: dict[int, Child] = {}
        self._by_pid: dict[int, Child] = {}
        self._turns: dict[int, Child] = {}  # those with something to send, served round robin
        self._notes: dict[str, object] = {}
        self._epoch = int.from_bytes(os.urandom(4)) >> 2 | 1

    def serve(self) -> None:
        alarm, change_signal = socket.socketpair()
        change_signal.setblocking(False)
        signal.set_wakeup_fd(change_signal.fileno(), warn_on_full_buffer=False)
        for number in (
            signal.SIGCHLD,
            signal.SIGTERM,
            signal.SIGINT,
            signal.SIGHUP,
            signal.SIGCONT,
        ):
            signal.signal(number, lambda *_: None)
        self._watch(alarm.fileno(), _READ, lambda: self._on_signals(alarm.recv(4096)))
        self._watch(self._listener.fileno(), _READ, self._accept)
        while True:
            lonely = not (self._agent or self._children)
            ready = self._selector.select(_LONELY_SECONDS if lonely else None)
            if lonely and not ready:
                self._quit(grace=0)
            for key, _ in ready:
                if self._selector.get_map().get(key.fd) is key:  # not closed earlier in this round
                    key.data()
            self._send()

    def _watch(self, descriptor: int, events: int, handler: Callable[[], None] | None) -> None:
        current = self._selector.get_map().get(descriptor)
        if current and current.events == events:
            return
        if current:
            self._selector.unregister(descriptor)
        if events:
            self._selector.register(descriptor, events, handler)

    def _on_signals(self, numbers: bytes) -> None:
        with suppress(ChildProcessError):
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if child := self._by_pid.pop(reaped[0], None):
                    child.code = os.waitstatus_to_exitcode(reaped[1])
                    child.exited_at = time.monotonic()
                    self._tell("exited", **child.describe())
        if set(numbers) & {signal.SIGTERM, signal.SIGINT}:
            self._quit(grace=5)
        if signal.SIGCONT in numbers:
            with suppress(OSError):
                self._restore_files()

    def _restore_files(self) -> None:
        """Make the lock, the log and the socket again, if they were deleted."""
        os.makedirs(self._folder, 0o700, exist_ok=True)
        os.chdir(self._folder)
        if not os.fstat(self._lock).st_nlink:
            if (lock := _take_pid_lock()) is None:
                return
            os.close(self._lock)
            self._lock = lock
            os.dup2(log := os.open("keeper.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), 2)
            os.close(log)
        if not os.path.exists("keeper.sock"):
            listener = _listen()
            self._watch(self._listener.fileno(), 0, None)
            self._listener.close()
            self._listener = listener
            self._watch(listener.fileno(), _READ, self._accept)

    def _quit(self, grace: float) -> None:
        spawning.sweep(list(self._by_pid), grace)
        sys.exit(0)

    # The agent

    def _accept(self) -> None:
        self._drop_agent()
        try:
            self._agent, _ = self._listener.accept()
        except ConnectionError:
            return
        self._agent.setblocking(False)
        with suppress(OSError):  # macOS refuses this if the peer has already gone
            self._agent.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2 * READ_BYTES)
        runs = [child.describe() for child in self._children.values()]
        self._tell("hello", pid=os.getpid(), epoch=self._epoch, runs=runs, notes=self._notes)
        for child in self._children.values():
            child.rewind()
        self._turns = {run: child for run, child in self._children.items() if child.unsent}

    def _drop_agent(self) -> None:
        if agent := self._agent:
            self._agent = None
            # Its last words, such as a note or a spawn, still count.
            with suppress(OSError):
                while data := agent.recv(READ_BYTES):
                    self._take(data)
            self._watch(agent.fileno(), 0, None)
            agent.close()
        self._inbox.clear()
        self._outbox.clear()

    def _receive(self) -> None:
        assert self._agent
        try:
            data = self._agent.recv(READ_BYTES)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._take(data)
        else:
            self._drop_agent()

    def _take(self, data: bytes) -> None:
        self._inbox += data
        for kind, body in protocol.frames(self._inbox):
            if kind == protocol.MESSAGE:
                self._obey(**json.loads(body))
            elif child := self._children.get(protocol.INPUT_HEADER.unpack_from(body)[0]):
                child.input += body[protocol.INPUT_HEADER.size :][: _INPUT_BYTES - len(child.input)]
                self._write_input(child)

    def _tell(self, op: str, **fields: object) -> None:
        if self._agent:
            self._outbox += protocol.message(op, **fields)

    def _send(self) -> None:
        if not self._agent:
            return
        try:
            while self._outbox or self._turns:
                while self._turns and len(self._outbox) < READ_BYTES // 4:
                    child = self._turns.pop(next(iter(self._turns)))
                    for part in child.next_frame():
                        self._outbox += part
                    if child.unsent:
                        self._turns[child.run] = child
                del self._outbox[: self._agent.send(self._outbox)]
        except BlockingIOError:
            pass
        except OSError:
            self._drop_agent()
            return
        self._watch(self._agent.fileno(), _READ | (_WRITE if self._outbox else 0), self._receive)

    def _obey(self, op: str, run: int = 0, **fields: "Any") -> None:
        child = self._children.get(run)
        if op == "ack" and child:
            output = child.outputs[fields["stream"]]
            output.acknowledge(fields["offset"])
            self._watch_output(child, output)
        elif op == "note" and fields["value"] is None:
            self._notes.pop(fields["key"], None)
        elif op == "note":
            self._notes[fields["key"]] = fields["value"]
        elif op == "spawn":
            self._spawn(run, fields["argv"], fields["cwd"], fields["env"], fields["tty"])
        elif op == "close" and child:
            self._close(child)
        elif op == "forget" and child:
            self._close(child)
            del self._children[run]
            self._turns.pop(run, None)
        elif op == "resize" and child and child.stdin is not None:
            with suppress(OSError):
                spawning.resize(child.stdin, fields["rows"], fields["columns"])
        elif op == "quit":
            self._quit(grace=0)

    # The children

    def _spawn(self, run: int, argv: list[str], cwd: str, env: dict[str, str], tty: bool) -> None:
        try:
            child = Child(run, *spawning.spawn(run, argv, cwd, env, tty))
        except Exception as error:  # whatever one spec holds, the other services must live
            number, path = getattr(error, "errno", None), getattr(error, "filename", None)
            message = getattr(error, "strerror", None) or str(error)
            return self._tell("failed", run=run, errno=number, path=path, message=message)
        self._children[run] = self._by_pid[child.pid] = child
        for output in child.outputs:
            self._watch_output(child, output)
        return self._tell("spawned", run=run, pid=child.pid)

    def _watch_output(self, child: Child, output: Output) -> None:
        if output.descriptor is not None:
            events = 0 if output.full else _READ
            self._watch(output.descriptor, events, partial(self._on_output, child, output))

    def _on_output(self, child: Child, output: Output) -> None:
        self._read(child, output)
        if output.full:
            self._watch_output(child, output)

    def _read(self, child: Child, output: Output) -> bool:
        try:
            piece = output.read() if output.descriptor is not None else None
        except EOFError:
            output.descriptor = self._release(output.descriptor)
            return False
        if piece and self._agent:
            child.unsent.append(piece)
            self._turns[child.run] = child
        return piece is not None

    def _write_input(self, child: Child) -> None:
        if child.stdin is None:
            return
        try:
            del child.input[: os.write(child.stdin, child.input)]
        except BlockingIOError:
            pass
        except OSError:
            child.input.clear()
        self._watch(child.stdin, _WRITE if child.input else 0, partial(self._write_input, child))

    def _close(self, child: Child) -> None:
        for output in child.outputs:
            # Bounded, in case a process outside the tree was handed the pipe and keeps writing.
            for _ in range(64):
                if not self._read(child, output):
                    break
            output.descriptor = self._release(output.descriptor)
        child.stdin = self._release(child.stdin)
        child.unsent.append(None)
        self._turns[child.run] = child

    def _release(self, descriptor: int | None) -> None:
        if descriptor is not None:
            self._watch(descriptor, 0, None)
            os.close(descriptor)


def main(folder: str) -> None:
    if os.fork():
        os._exit(0)
    os.chdir(folder)  # a socket's path may be no longer than about 100 bytes
    try:
        if (lock := _take_pid_lock()) is None:
            return _report_start()  # the agent joins whoever has it, or else tries again
    except OSError as error:
        return _report_start({"message": f"Can't write {folder}/keeper.lock: {error.strerror}."})
    spawning.prepare()
    bytes(4 * 2**20)  # once it has freed this, malloc reuses a flood's buffers
    listener = _listen()
    _report_start()
    return Keeper(folder, lock, listener).serve()


def _listen() -> socket.socket:
    with suppress(FileNotFoundError):
        os.unlink("keeper.sock")
    listener = socket.socket(socket.AF_UNIX)
    listener.bind("keeper.sock")
    listener.listen()
    return listener


def _take_pid_lock() -> int | None:
    lock = os.open("keeper.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    os.pwrite(lock, json.dumps({"pid": os.getpid()}).ljust(512).encode(), 0)
    return lock


def _report_start(error: dict[str, str] | None = None) -> None:
    with suppress(BrokenPipeError):  # the agent died meanwhile, and the next will find us
        os.write(1, json.dumps({"error": error}).encode() + b"\n")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
