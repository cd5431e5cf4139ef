"""Requests, edits, crashes, lost orders and restarts in any order, with each order checked."""

import random

import pytest

from runeya.controller.state.applied import Target, to_record
from runeya.core.protocol.status import Status
from runeya.core.protocol.unit import Condition, Dependency
from runeya.core.protocol.wire import dumps
from support.simulation import Simulation, service, task

AGENTS = ("local", "far")
TASKS = {"b": False, "e": True}  # whether it runs once


def random_stack(chance):
    names = chance.sample("abcdefg", chance.randint(4, 7))
    planned = []
    for index, name in enumerate(names):
        needs = [
            Dependency(other, chance.choice(conditions_of(other)), restart=chance.random() < 0.3)
            for other in names[:index]
            if chance.random() < 0.4
        ]
        fields = {"command": chance.choice("xxxy"), "agent": chance.choices(AGENTS, [5, 1])[0]}
        if name in TASKS:
            planned.append(task(name, *needs, once=TASKS[name], **fields))
        else:
            planned.append(service(name, *needs, ports=(chance.randrange(8),), **fields))
    return planned


def conditions_of(name):
    return list(Condition) if name in TASKS else [Condition.READY, Condition.STARTED]


def take_a_step(stack, chance):
    name = chance.choices(AGENTS, [3, 1])[0]
    agent, roll = stack.agents[name], chance.random()
    names = chance.sample(list(stack.plan.units), chance.randint(0, 2))
    if roll < 0.06:
        stack.request(chance.choice(["up", "start", "restart"]), names)
    elif roll < 0.08:
        stack.request("stop", names, chance.random() < 0.2)
    elif roll < 0.09:
        stack.edit(*random_stack(chance))
    elif roll < 0.10:
        stack.restart_controller()
    elif roll < 0.11:
        stack.disconnect(name)
        if chance.random() < 0.3:  # it has lost its keeper too
            agent.processes.clear()
    elif not agent.connected and roll < 0.3:
        stack.connect(name)
    elif roll < 0.45 and agent.inbox:
        agent.take_one()
    elif roll < 0.8 and agent.reports and agent.connected:
        stack.hear_one(name)
    elif agent.processes:
        process = chance.choice(list(agent.processes.values()))
        if process.status is Status.RUNNING and chance.random() < 0.1:
            agent.change(process.id, chance.choice([Status.BACKOFF, Status.FAILED]))
        else:
            agent.progress(process.id)


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_whatever_happens_the_order_holds_and_the_stack_converges(first_seed):
    for seed in range(first_seed, first_seed + 50):
        try:
            walk(random.Random(seed))
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise


def walk(chance):
    stack = Simulation(*random_stack(chance), agents=AGENTS)
    for _ in range(chance.randint(50, 600)):
        take_a_step(stack, chance)
    for name, agent in stack.agents.items():
        if not agent.connected:
            stack.connect(name)
    stack.run()
    assert stack.saved == {
        key: dumps(to_record(state)) for key, state in stack.stack_state.units.items()
    }
    for key, state in stack.stack_state.units.items():
        assert state.desired.target is Target.RUN or key not in stack.alive()
        assert state.desired.target is not Target.START or any(
            stack.stack_state.unmet_dependencies(state)
        )

    outcome = stack.up()
    stack.run()
    assert stack.verdict(outcome).error is None
    assert stack.alive() == stack.plan.units.keys() - TASKS.keys()
    for key in stack.alive():
        planned = stack.plan.units[key]
        assert stack.agents[planned.unit.agent].specs[key] == planned.spec

    stack.stop()
    stack.run()
    assert stack.alive() == set()
