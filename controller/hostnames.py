"""Keeps the proxy told of this stack's services, and starts and stops those that run on demand."""

import asyncio
import logging
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ..core.backoff import Backoff
from ..core.concurrency import race, within
from ..core.errors import BadRequest, RuneyaError
from ..core.process.runtime import RuntimeDir
from ..core.protocol.operations import StartRequest, StopRequest
from ..core.protocol.status import Health, ServiceRow, Status, may_serve_http
from ..core.protocol.telemetry import ReceiverAddress, Sender
from ..core.protocol.unit import LOCAL_AGENT, Unit
from .plan.ports import forwarded_port
from .plan.sites import DASHBOARD, Site, is_not_http
from .proxy.launch import ProxyLeaving, control_path, launch_proxy, proxy_lock
from .proxy.protocol import Availability, Notice, Route, RouteTable, Upstream, Use
from .proxy.settings import ProxySettings
from .reconcile.hooks import Hook
from .reconcile.operations import Operations
from .reconcile.reconciler import Reconciler
from .state.applied import Target
from .state.checkouts.naming import checkout_name

_log = logging.getLogger(__name__)
_LOOPBACK = ("127.0.0.1", "::1")
_REACHED_AT = {"0.0.0.0": ("127.0.0.1",), "::": ("::1", "127.0.0.1")}
_ANSWER_SECONDS = 10.0
_WAKE_SECONDS = 0.1  # many requests may wait for one service
_RETRY_SECONDS = (0.05, 30.0)
_BEST_FIRST = (Availability.UP, Availability.COMING, Availability.ASLEEP, Availability.DOWN)


class Hostnames(Hook):
    def __init__(
        self, reconciler: Reconciler, operations: Operations, runtime: RuntimeDir, port: int
    ) -> None:
        """`port` is the dashboard's."""
        self._reconciler = reconciler
        self._operations = operations
        self._state, self._stack = reconciler.state, reconciler.stack_state
        self._runtime, self._port = runtime, port
        self._settings = ProxySettings.load()
        self._name = checkout_name(self._state.store.data.root, claim=False)
        self._sites: dict[str, Site] = {}  # by service id; also those removed that still run
        self._discovered: dict[str, Upstream] = {}  # by unit, from its latest run
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._published: RouteTable | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._problem: RuneyaError | None = None
        self._connecting = asyncio.Lock()
        self._connected = asyncio.Event()
        self._leaving = False
        self._busy: set[str] = set()  # hostnames with an open request
        self._woken_at: dict[str, float] = {}
        self._idle_since: dict[str, float] = {}  # by hostname, while its service is up
        self._receiver: ReceiverAddress | None = None

    @property
    def dashboard_hostname(self) -> str:
        return f"{DASHBOARD}.{self._state.plan.domain or self._name.domain}"

    @property
    def problem(self) -> str | None:
        return self._problem and str(self._problem)

    @property
    def dashboard_url(self) -> str | None:
        return self._published.dashboard if self._published else None

    def send_spans_to(self, receiver: ReceiverAddress) -> None:
        self._receiver = receiver
        self._reconciler.changes.notify()

    def annotate(self, row: ServiceRow) -> ServiceRow:
        state = self._stack.units.get(row.id)
        if row.pid and state and (process := state.observed.process) and process.listening:
            row = replace(row, listening=tuple(dict.fromkeys(e.port for e in process.listening)))
        site, table = self._sites.get(row.service_id), self._published
        route = site and table and table.routes.get(site.hostname)
        if site and route and (row.ports or row.id in self._discovered or site.on_demand):
            row = replace(
                row, named_url=self._settings.url(site.hostname), on_demand=site.on_demand
            )
            if route.availability is Availability.ASLEEP and row.status is Status.STOPPED:
                row = replace(row, reason="starts at its first request")
        return row

    async def before_start(self) -> list[str]:
        await self._publish()
        warnings = [f"There are no hostnames for now. {self._problem}"] if self._problem else []
        if self._published and (wanted := self._name.clash):
            warnings.append(
                f"Another checkout is named '{wanted}', so this one's hostnames end in "
                f".{self._name.domain}. For shorter ones, rename either folder."
            )
            self._name = self._name._replace(clash=None)
        for site, units in self._served():
            if site.clash and units[0].ports:
                warnings.append(
                    f"'{units[0].label}' would have the hostname of {site.clash}, so it gets "
                    f"{site.hostname}. For a shorter one, rename the service."
                )
        return warnings

    async def run(self) -> None:
        try:
            await race(self._follow_stack(), self._follow_proxy())
        finally:
            self._disconnect()

    async def release(self) -> None:
        """Withdraw the routes, and wait until the proxy has dropped them, or ended."""
        self._leaving = True
        async with self._connecting:
            if self._streams:
                self._send(RouteTable(str(self._runtime.path)))
                with suppress(OSError):
                    await within(_ANSWER_SECONDS, self._streams[1].wait_closed())

    # The proxy

    async def _follow_stack(self) -> None:
        changes, backoff = self._reconciler.changes, Backoff(*_RETRY_SECONDS)
        while True:
            generation, began = changes.generation, time.thread_time()
            await self._publish()
            # In a large stack, at most a tenth of our time, or a fiftieth if it has no routes yet.
            rest = (time.thread_time() - began) * (9 if self._streams else 49)
            timeout = await self._stop_idle()
            pause = backoff.advance(reset=not self._problem)
            if self._problem:
                timeout = min(timeout or pause, pause)
            await asyncio.sleep(min(rest, 0.5))
            await changes.after(generation, timeout)

    async def _follow_proxy(self) -> None:
        """Act on the proxy's notices. When it dies, have it replaced."""
        while await self._connected.wait():
            assert self._streams
            began = time.monotonic()
            with suppress(OSError, ValueError, BadRequest):
                async for line in self._streams[0]:
                    await self._heed(Notice.loads(line))
            self._disconnect()
            if time.monotonic() - began < 1:  # one that can't start is not tried without rest
                self._problem = RuneyaError("The proxy ended.", f"See {proxy_lock().log}.")
                async with self._connecting:
                    await asyncio.sleep(0 if self._leaving else 0.5)
            self._reconciler.changes.notify()

    async def _publish(self) -> None:
        async with self._connecting:
            if self._leaving:
                return
            if not (self._streams or self._needs_proxy()):
                self._problem = None
            elif self._streams or await self._connect():
                routes = {site.hostname: self._route(site, units) for site, units in self._served()}
                dashboard = Route(
                    "dashboard", Availability.UP, "", (Upstream(_LOOPBACK[:1], self._port),)
                )
                routes[self.dashboard_hostname] = dashboard
                url = self._settings.url(self.dashboard_hostname)
                self._send(RouteTable(str(self._runtime.path), url, routes, self._receiver))

    def _needs_proxy(self) -> bool:
        def has_port(site: Site, unit: Unit) -> bool:
            return bool(unit.ports or (unit.id in self._stack.units and self._upstream(site, unit)))

        return any(
            site.on_demand or any(has_port(site, unit) for unit in units)
            for site, units in self._served()
        )

    async def _connect(self) -> bool:
        for _ in range(40):  # another controller may be starting it, or it may be ending
            try:
                if self._process:
                    self._process.poll()
                self._settings = ProxySettings.load()
                self._process = launch_proxy(self._settings) or self._process
                self._streams = await asyncio.open_unix_connection(control_path(proxy_lock().path))
            except (ProxyLeaving, FileNotFoundError, ConnectionError) as error:
                self._problem = RuneyaError(f"The proxy does not answer: {error}")
                await asyncio.sleep(_RETRY_SECONDS[0])
            except (RuneyaError, OSError) as error:
                self._problem = RuneyaError(str(error))
                return False
            else:
                self._problem = None
                self._connected.set()
                return True
        return False

    def _send(self, table: RouteTable) -> None:
        if self._streams and table != self._published and not self._streams[1].is_closing():
            self._streams[1].write(table.dumps().encode() + b"\n")
            self._published = table if table.routes else None

    def _disconnect(self) -> None:
        if self._streams:
            self._streams[1].close()
        self._streams = self._published = None
        self._connected.clear()
        self._idle_since.clear()
        self._busy.clear()

    # Routes

    def _served(self) -> Iterator[tuple[Site, list[Unit]]]:
        """List each site with its replicas. Leave out what has turned out to be a database."""
        units, planned = defaultdict[str, list[Unit]](list), self._state.plan.sites
        for unit in self._operations.units():
            units[unit.service_id].append(unit)
        defined = {each.unit.service_id for each in self._state.plan.units.values()}
        self._sites = {k: s for k, s in self._sites.items() if k in units and k not in defined}
        self._sites |= planned
        for key, site in self._sites.items():
            state = self._stack.units.get(units[key][0].id)
            process = state and state.observed.process
            ports = units[key][0].ports[site.port_index :][:1]
            found = [each for each in process.listening if each.port in ports] if process else []
            if site.is_certain or not any(is_not_http(each.program) for each in found):
                yield site, units[key]

    def _route(self, site: Site, units: list[Unit]) -> Route:
        replicas = [self._replica(site, unit) for unit in units]
        best = min(replicas, key=lambda route: _BEST_FIRST.index(route.availability))
        upstreams = tuple(each for route in replicas for each in route.upstreams)
        return replace(best, upstreams=upstreams, report_use=site.idle_timeout_ms is not None)

    def _replica(self, site: Site, unit: Unit) -> Route:
        def route(availability: Availability, status: str, *upstreams: Upstream) -> Route:
            sender = Sender(unit.id, unit.label) if unit.telemetry else None
            if sender:
                upstreams = tuple(replace(each, sender=sender) for each in upstreams)
            return Route(unit.label, availability, status, upstreams, sender=sender)

        when_stopped = Availability.ASLEEP if site.on_demand else Availability.DOWN
        if not (state := self._stack.units.get(unit.id)):
            return route(when_stopped, Status.STOPPED)
        if state.desired.problem and not self._stack.is_active(state):
            return route(Availability.DOWN, Status.FAILED)
        if state.target is Target.START:
            unmet = self._stack.states_of(n.unit for n in self._stack.unmet_dependencies(state))
            if all(map(self._stack.is_active, unmet)):
                return route(Availability.COMING, "still starting")
            return route(Availability.DOWN, "waiting for a dependency that does not run")
        if state.target is not Target.RUN:
            return route(when_stopped, Status.STOPPED)
        if state.host != LOCAL_AGENT and state.host not in self._stack.reachable:
            return route(Availability.DOWN, "its agent does not answer")
        upstream, process = self._upstream(site, unit), self._stack.current(state)
        if state.host not in self._stack.reachable and upstream:  # it runs on without its agent
            return route(Availability.UP, Status.UNKNOWN, upstream)
        if process and process.status.inactive:
            failed = process.status is Status.FAILED
            return route(Availability.DOWN if failed else when_stopped, process.status)
        if not process or process.status is not Status.RUNNING:
            return route(Availability.COMING, process.status if process else "still starting")
        if upstream and process.health is not Health.STARTING and (unit.ports or process.listening):
            return route(Availability.UP, process.status, upstream)
        if not (upstream or site.on_demand) and process.ready:
            return route(Availability.DOWN, "running, with no HTTP port so far")
        return route(Availability.COMING, "still starting")

    def _upstream(self, site: Site, unit: Unit) -> Upstream | None:
        """Take the declared port, or else the lowest that its tree listens on."""
        declared = unit.ports[site.port_index :][:1]
        if unit.agent != LOCAL_AGENT:
            moved = self._state.stack.local.forwarded_ports if self._state.stack else {}
            here = (forwarded_port(moved, LOCAL_AGENT, unit.id, port) for port in declared)
            return next((Upstream(_LOOPBACK, port) for port in here), None)
        process = self._stack.units[unit.id].observed.process
        for each in process.listening if process else ():
            fits = may_serve_http(each.port) and not is_not_http(each.program)
            if each.port in declared if declared else fits:
                found = Upstream(_REACHED_AT.get(each.host, (each.host,)), each.port)
                self._discovered[unit.id] = found
                return found
        return Upstream(_LOOPBACK, declared[0]) if declared else self._discovered.get(unit.id)

    # On demand

    async def _heed(self, notice: Notice) -> None:
        if notice.use is Use.BUSY:
            self._busy.add(notice.hostname)
        elif notice.use is Use.IDLE:
            self._busy.discard(notice.hostname)
            self._idle_since[notice.hostname] = time.monotonic()
            self._reconciler.changes.notify()
        elif time.monotonic() - self._woken_at.get(notice.hostname, 0) > _WAKE_SECONDS:
            for site, units in [e for e in self._served() if e[0].hostname == notice.hostname]:
                await self._wake(site, units)
            self._woken_at[notice.hostname] = time.monotonic()

    async def _wake(self, site: Site, units: list[Unit]) -> None:
        if self._route(site, units).availability is Availability.ASLEEP:
            try:
                await self._operations.start(StartRequest((units[0].service_id,), wait=False))
            except RuneyaError as error:
                _log.warning("Can't start %s on demand: %s", units[0].label, error)
        elif not units[0].ports:
            await self._reconciler.links[LOCAL_AGENT].measure(1)  # which looks for ports too

    async def _stop_idle(self) -> float | None:
        """Stop what nobody has used for its timeout. Give the seconds until the next is due."""
        if not self._published or all(s.idle_timeout_ms is None for s in self._sites.values()):
            return None
        waits, routes = [], self._published.routes
        for site, units in list(self._served()):
            route, states = routes.get(site.hostname), self._stack.states_of(u.id for u in units)
            needed = any(map(self._stack.is_active, self._stack.dependents_of(states)))
            in_use = needed or site.hostname in self._busy
            if in_use or not (site.idle_timeout_ms and route and route.upstreams):
                self._idle_since.pop(site.hostname, None)
                continue
            since = self._idle_since.setdefault(site.hostname, time.monotonic())
            if (left := since + site.idle_timeout_ms / 1000 - time.monotonic()) > 0:
                waits.append(left)
            else:
                with suppress(RuneyaError):
                    await self._operations.stop(StopRequest((units[0].service_id,), wait=False))
        return min(waits, default=None)
