"""Reaching the checkout's controller, which is revived or replaced on the way if need be."""

import json
import os
import select
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...core.errors import RuneyaError, Unreachable, error_from_json
from ...core.given_key import HEADER, VARIABLE, given_keys, to_hand_over
from ...core.paths import DataDir, search_path
from ...core.process.runtime import Address, PidLock, RuntimeDir, moved_from
from ...core.process.suspension import SuspensionWatchdog, read_answer
from ...core.version import API_PREFIX, REQUEST_ID_HEADER, VERSION

if TYPE_CHECKING:
    from subprocess import Popen

_START_SECONDS = 60
_SILENCE_SECONDS = 10
_LOOKS_TO_REPLACE = 3  # a second apart
_TRIES = 3
_MOST_LOST, _LOSS_SECONDS = 8, 120  # controllers, within that time
# Sending one of these again does no harm. Any other change is carried out at most once.
_REPEATABLE = ("/stop", "/down", "/wait", "/cancel", "/tickets", "/lease", "/lease/end")


class NotRunning(RuneyaError):
    code = "not_running"  # its own, or every plain failure from the API would be read as this

    def __init__(self) -> None:
        super().__init__("The stack is not running.", "Start it with: runeya up -d")


class _Dropped(Exception):
    """The controller died, or froze, in the middle of a request."""


class _Connection(socket.socket):
    """While it waits to read, it kills a controller that is suspended, and so is reset."""

    def __init__(self, pid_lock: PidLock) -> None:
        super().__init__()
        self.settimeout(_SILENCE_SECONDS)
        self._pid_lock = pid_lock

    def await_data(self) -> None:
        waiting, watchdog = select.poll(), SuspensionWatchdog(_LOOKS_TO_REPLACE)
        waiting.register(self, select.POLLIN)
        for _ in range(_SILENCE_SECONDS):
            if waiting.poll(1000):
                return
            if holder := self._pid_lock.holder():
                watchdog.look(holder.pid)
        raise TimeoutError

    def recv_into(self, *args: Any, **options: Any) -> int:
        self.await_data()
        return super().recv_into(*args, **options)


def find_stack() -> DataDir:
    """Like `DataDir.find`, but a stack that still runs is found even if its folder was deleted."""
    if found := DataDir.search():
        return found
    here = DataDir.here()
    candidates = (DataDir(folder / here.path.name) for folder in search_path(here.root))
    return (
        next((each for each in candidates if RuntimeDir.of(each).is_live()), None) or DataDir.find()
    )


class Client:
    """Speaks HTTP/1.0 by hand: importing `http.client` would double the time of `status`."""

    def __init__(self, data: DataDir, *, may_start: bool = False) -> None:
        self.data = data
        self.runtime = RuntimeDir.of(data)
        self.headers: dict[str, str] = {}  # of the last answer
        self.controller_pid = 0  # of the last request
        self.started_stack = False
        self._may_start = may_start
        self._starting: Popen[bytes] | None = None
        self._lost_at: dict[int, float] = {}  # when a stream ended, by its controller's pid

    def get(self, path: str) -> Any:
        return self._retrying("GET", path, None)

    def post(self, path: str, body: dict[str, Any]) -> Any:
        return self._retrying("POST", path, body)

    def call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        return self._retrying(method, path, body)

    def stream(self, path: str, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Lines of JSON. It just ends if the controller goes away or falls silent.

        The caller's next call revives it, so this raises once that has proved to be of no use.
        """
        with suppress(_Dropped), self._request("POST", path, body) as answer:
            yield from (json.loads(line) for line in answer.body if line.endswith(b"\n"))
        self._lost_at[self.controller_pid] = now = time.monotonic()
        if sum(now - each < _LOSS_SECONDS for each in self._lost_at.values()) >= _MOST_LOST:
            raise self._keeps_dying(RuneyaError)

    def download(self, path: str, body: dict[str, Any]) -> Iterator[bytes]:
        """An answer's bytes as they come. It too just ends if the controller goes away."""
        with suppress(_Dropped), self._request("POST", path, body) as answer:
            while data := answer.body.read1(2**20):
                yield data

    def address(self) -> Address:
        pid_lock, deadline = self.runtime.controller, time.monotonic() + _START_SECONDS
        watchdog = SuspensionWatchdog(_LOOKS_TO_REPLACE * 100)
        if self._starting:
            self._launch()
        while time.monotonic() < deadline:
            found = pid_lock.holder()
            if found and found.url and found.version == VERSION:
                return found
            if found and found.url:
                pid_lock.evict(found.pid)  # of another release; the services stay
            elif found:
                watchdog.look(found.pid)
                time.sleep(0.01)
            else:
                self._launch()
        raise Unreachable("The controller does not start.", f"See {pid_lock.log}.")

    def resume_for_other_machines(self) -> bool:
        """Start a controller if services may run elsewhere, as after a partition or a reboot."""
        from ...controller.state.applied import unfinished_elsewhere

        if self.runtime.is_live() or not unfinished_elsewhere(self.data):
            return False
        Client(self.data, may_start=True).address()
        return True

    def start_early(self) -> None:
        """Have a new controller load while the caller does its own imports."""
        if not (self._starting or self.runtime.is_live()):
            self._starting = self._spawn()

    def _launch(self) -> None:
        from ...core.process.daemon import check_start

        process, self._starting = self._starting or self._spawn(), None
        assert process.stdout
        with process.stdout:
            answer = read_answer(process.stdout, process.pid)
        check_start(answer, "controller", self.runtime.controller.log)

    def _spawn(self) -> "Popen[bytes]":
        from ...core.process.daemon import launch, python_command

        if not self.runtime.is_live():
            if before := moved_from(self.data):
                raise RuneyaError(
                    f"This checkout was moved from {before.root}, where its stack still runs.",
                    "Stop that with 'runeya down', then start it here.",
                )
            if not self._may_start:
                raise NotRunning
            self.started_stack = True
        argv = [*python_command("runeya.controller"), str(self.data.path), str(self.runtime.path)]
        environment = {name: value for name, value in os.environ.items() if name != VARIABLE}
        process = launch(argv, environment, self.runtime.controller.log)
        process.returncode = 0  # a daemon is not ours to wait for
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:  # another command may have been quicker
            process.stdin.write(to_hand_over())
        return process

    def _retrying(self, method: str, path: str, body: dict[str, Any] | None) -> Any:
        request_id = "" if method == "GET" or path.endswith(_REPEATABLE) else os.urandom(8).hex()
        for _ in range(_TRIES):
            try:
                with self._request(method, path, body, request_id) as answer:
                    return answer.json()
            except _Dropped:
                time.sleep(0.05)
        kind = RuneyaError if request_id else Unreachable  # callers try again after the latter
        raise self._keeps_dying(kind)

    def _keeps_dying(self, kind: type[RuneyaError]) -> RuneyaError:
        return kind("The controller keeps dying.", f"See {self.runtime.controller.log}.")

    @contextmanager
    def _request(
        self, method: str, path: str, body: dict[str, Any] | None, request_id: str = ""
    ) -> Iterator["_Answer"]:
        address = self.address()
        self.controller_pid = address.pid
        url, payload = urlsplit(address.url), b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} {API_PREFIX}{path} HTTP/1.0\r\nHost: {url.netloc}\r\n"
            f"Authorization: Bearer {address.token}\r\nContent-Length: {len(payload)}\r\n"
            f"{REQUEST_ID_HEADER}: {request_id}\r\n"
            f"{self._key_header(starts='inherit' in (body or ()))}\r\n"
        )
        try:
            with _Connection(self.runtime.controller) as connection:
                connection.connect((url.hostname, url.port))
                connection.sendall(head.encode() + payload)
                self._await_answer(connection, address)
                with connection.makefile("rb") as file:
                    answer = _Answer(file)
                    self.headers = answer.headers
                    if answer.status != 200:
                        raise error_from_json(answer.json()["error"])
                    yield answer
        except (ConnectionError, TimeoutError):
            raise _Dropped from None

    def _key_header(self, *, starts: bool) -> str:
        """The controller may have been started without RUNEYA_KEY, or with the keychain locked."""
        key = next(iter(given_keys()), None)
        if starts and not key:
            from ...controller.state.secrets.key_records import KEYCHAIN_POINTER

            if (self.data.path / KEYCHAIN_POINTER).exists():
                from ...controller.state.store.state_store import StateStore

                keyring = StateStore(self.data).keyring()
                key = keyring.stored if keyring.in_keychain else None
        return f"{HEADER}: {key.hex()}\r\n" if key else ""

    def _await_answer(self, connection: _Connection, address: Address) -> None:
        """A slow answer is fine, as long as the controller is alive enough to refuse a stranger."""
        while True:
            try:
                return connection.await_data()
            except TimeoutError:
                try:
                    with socket.create_connection(
                        connection.getpeername(), _SILENCE_SECONDS
                    ) as probe:
                        probe.sendall(b"GET /api/ HTTP/1.0\r\n\r\n")
                        probe.recv(1)
                except TimeoutError:
                    self.runtime.controller.evict(address.pid, grace=0)
                    raise


def dashboard_link(client: Client) -> str:
    """The token is in the fragment, which a browser sends to no server."""
    address = client.address()
    return f"{address.url}/#token={address.token}"


class _Answer:
    def __init__(self, body: BufferedReader) -> None:
        self.body = body
        if len(words := body.readline().split()) < 2:
            raise _Dropped
        self.status = int(words[1])
        self.headers: dict[str, str] = {}
        while line := body.readline().decode().strip():
            name, _, value = line.partition(":")
            self.headers[name.lower()] = value.strip()

    def json(self) -> Any:
        try:
            return json.loads(self.body.read())
        except ValueError:
            raise _Dropped from None
