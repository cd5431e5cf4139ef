"""The real orchestrator against simulated agents, with no process, socket or clock.

Every order is checked against what is true on the agents, so each test also holds the invariants.
"""

import itertools
import json
from collections import deque
from dataclasses import replace

from runeya.controller.plan.plan import Plan, Planned
from runeya.controller.reconcile import wait_results
from runeya.controller.reconcile.orchestrator import Orchestrator
from runeya.controller.reconcile.requests import Requests
from runeya.controller.reconcile.rows import row_of
from runeya.controller.reconcile.stack_state import StackState
from runeya.controller.state.applied import Target, from_record, to_record
from runeya.core.protocol.spec import Kind, ProcessSpec
from runeya.core.protocol.status import Cause, ProcessStatus, Status
from runeya.core.protocol.unit import Condition, Dependency, Unit
from runeya.core.protocol.wire import dumps

_clock = itertools.count(1)


def service(name, *needs, command="run", env=None, **fields):
    """A planned unit whose id is its name. A need is a name or a `Need`."""
    edges = tuple(need if isinstance(need, Dependency) else Dependency(need) for need in needs)
    base = name.partition(".")[0]
    unit = Unit(name, name, name, base, base, "shop", needs=edges, **fields)
    spec = ProcessSpec(name, name, (command,), "/", env or {}, kind=unit.kind, ports=unit.ports)
    return Planned(unit, spec, digest=unit.agent + spec.dumps())


def task(name, *needs, **fields):
    return service(name, *needs, kind=Kind.TASK, **fields)


class Agent:
    """Obeys at once, but a process gets ready, crashes or ends only when the test says so."""

    def __init__(self):
        self.processes, self.specs, self.bases = {}, {}, {}
        self.inbox, self.reports = deque(), deque()
        self.connected = False
        self.reached = set()  # (order number, condition)
        self.succeeded = set()
        self.log = []

    def is_alive(self, name):
        return name in self.processes and not self.processes[name].status.inactive

    def take_one(self):
        if isinstance(order := self.inbox.popleft(), str):
            assert not self.is_alive(order), f"{order} was forgotten while it ran"
            self.processes.pop(order, None)
            self.specs.pop(order, None)
            return
        name = order.id
        self.specs[name] = order.spec or self.specs[name]
        self.bases[name] = order.base or self.bases.get(name)
        fresh = ProcessStatus(name, name, order.number, Status.STOPPED, reason="not started")
        if order.run:
            self.processes[name] = fresh
            self.log.append(f"start {name}")
            self.change(name, Status.RUNNING, started_at=next(_clock))
        elif self.is_alive(name):
            self.log.append(f"{'kill' if order.kill else 'stop'} {name}")
            self.change(name, Status.STOPPING, order=order.number)
        else:
            self.processes.setdefault(name, fresh)
            self.change(name, Status.STOPPED, order=order.number)

    def change(self, name, status, ready=False, **fields):
        process = replace(self.processes[name], status=status, ready=ready, **fields)
        self.processes[name] = process
        ended = status in (Status.COMPLETED, Status.FAILED)
        met = {
            Condition.STARTED: status is Status.RUNNING,
            Condition.READY: ready,
            Condition.EXITED: ended,
        }
        self.reached |= {(process.order, condition) for condition in met if met[condition]}
        if ready and ended:
            self.succeeded.add(name)
        self.reports.append(process)

    def progress(self, name):
        """The next thing that a well-behaved process does. Returns whether there was one."""
        process = self.processes[name]
        if process.status is Status.STOPPING:
            self.change(name, Status.STOPPED, reason="stopped on request")
        elif process.status is Status.BACKOFF:
            self.change(name, Status.RUNNING, started_at=next(_clock))
        elif process.status is not Status.RUNNING or process.ready:
            return False
        elif self.specs[name].kind is Kind.TASK:
            self.change(name, Status.COMPLETED, ready=True, cause=Cause.FINISHED)
        else:
            self.change(name, Status.RUNNING, ready=True)
        return True


class Simulation:
    def __init__(self, *planned, agents=("local",)):
        self.agents = {name: Agent() for name in agents}
        self.agent = self.agents["local"]
        self.saved = {}
        self.last_order = {}
        self.edit(*planned)
        self.restart_controller()

    def edit(self, *planned):
        self.plan = Plan({each.unit.id: each for each in planned})

    # The controller

    def restart_controller(self, resume=True):
        """As after kill -9: it knows only what it saved."""
        self.stack_state = StackState(
            {key: from_record(json.loads(text)) for key, text in self.saved.items()}
        )
        self.orchestrator = Orchestrator(
            self.stack_state, lambda key: self.plan.units.get(key), "salt"
        )
        for name in self.agents:
            self.disconnect(name)
        for name in self.agents:
            self.connect(name, resume)

    def connect(self, name="local", resume=True):
        agent = self.agents[name]
        agent.reports.clear()
        agent.connected = True
        self.orchestrator.connected(name, list(agent.processes.values()), resume)
        self.reconcile()

    def disconnect(self, name="local"):
        """Orders on their way are lost."""
        self.agents[name].inbox.clear()
        self.agents[name].connected = False
        self.orchestrator.disconnected(name)
        self.reconcile()

    def request(self, verb, *arguments, inherited=None):
        outcome = getattr(Requests(self.orchestrator, self.plan, inherited), verb)(*arguments)
        self.reconcile()
        return outcome

    def hear_one(self, name):
        self.orchestrator.observe(name, [self.agents[name].reports.popleft()])
        self.reconcile()

    def reconcile(self):
        for name, outbox in self.orchestrator.take_commands().items():
            agent = self.agents[name]
            assert agent.connected, f"an order went to {name}, which is out of reach"
            for order in outbox.commands:
                self._check(agent, order)
                self.last_order[order.id] = order
            agent.inbox += [*outbox.commands, *outbox.forget]
        for key in self.orchestrator.unsaved:
            if key in self.stack_state.units:
                self.saved[key] = dumps(to_record(self.stack_state.units[key]))
            else:
                self.saved.pop(key, None)
        self.orchestrator.unsaved = {}

    # What tests do

    def up(self, *names, **options):
        return self._delivered(self.request("up", names, **options))

    def start(self, *names, **options):
        return self._delivered(self.request("start", names, **options))

    def restart(self, *names, **options):
        return self._delivered(self.request("restart", names, **options))

    def stop(self, *names, kill=False):
        return self._delivered(self.request("stop", names, kill))

    def deliver(self):
        while busy := [
            name for name, a in self.agents.items() if a.connected and (a.inbox or a.reports)
        ]:
            for name in busy:
                self.agents[name].take_one() if self.agents[name].inbox else self.hear_one(name)

    def advance(self, *names):
        for name in names:
            assert self.agent.progress(name), f"{name} has nothing to do"
            self.deliver()

    def become(self, name, status, **fields):
        self.agent.change(name, status, **fields)
        self.deliver()

    def run(self):
        """Until nothing more happens. Returns what the local agent did since the last look."""
        for _ in range(10_000):
            self.deliver()
            moved = [a.progress(name) for a in self.agents.values() for name in list(a.processes)]
            if not any(moved):
                return self.done()
        raise AssertionError("It never settles.")

    def done(self):
        log, self.agent.log = self.agent.log, []
        return log

    def alive(self):
        return {name for a in self.agents.values() for name in a.processes if a.is_alive(name)}

    def row(self, name):
        planned = self.plan.units.get(name)
        unit = self.stack_state.units[name].unit if name in self.stack_state.units else planned.unit
        return row_of(self.stack_state, unit, planned.digest if planned else "")

    def verdict(self, outcome):
        return wait_results.readiness(self.stack_state, outcome.awaited)

    def _delivered(self, outcome):
        self.deliver()
        return outcome

    # Invariants

    def _check(self, agent, order):
        name, states = order.id, self.stack_state.units
        if order.run:
            assert name not in self.alive(), f"{name} was doubled"
            for need in filter(Dependency.is_required, states[name].unit.needs):
                host = self.agents[states[need.unit].dispatched.host]
                met = (states[need.unit].dispatched.number, need.condition) in host.reached
                once = any(need.unit in each.succeeded for each in self.agents.values())
                done = once and states[need.unit].desired.target is Target.DONE
                assert met or done, f"{name} was started before {need}"
        elif agent.is_alive(name) and not order.kill:
            already = agent.processes[name].status is Status.STOPPING
            for other in () if already else self._dependents(name):
                leaving = (
                    other.desired.target is not Target.RUN
                    and self.agents[other.dispatched.host].connected
                )
                alive = self.agents[other.dispatched.host].is_alive(other.unit.id)
                assert not (leaving and alive), f"{name} was stopped before {other.unit.id}"

    def _dependents(self, name):
        for state in self.stack_state.units.values():
            if any(need.unit == name for need in state.unit.needs):
                yield state
                yield from self._dependents(state.unit.id)
