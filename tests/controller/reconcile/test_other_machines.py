"""Partitions, reboots and moves, against simulated agents."""

from types import SimpleNamespace

from runeya.controller.reconcile import wait_results
from runeya.core.errors import Unreachable
from runeya.core.protocol.status import Status
from support.simulation import Agent, Simulation, service, task

AGENTS = ("local", "far")


def running(*planned):
    world = Simulation(*planned or [service("db", agent="far")], agents=AGENTS)
    world.up()
    world.run()
    return world


def test_a_start_fails_once_an_attempt_has_failed_and_goes_through_at_the_next_contact():
    world = Simulation(service("db", agent="far"), service("api", "db"), agents=AGENTS)
    world.disconnect("far")
    outcome = world.up("api")
    assert world.verdict(outcome) is None
    world.stack_state.link_errors["far"] = Unreachable("No route.")
    verdict = world.verdict(outcome)
    assert verdict.culprit == "db" and "'far', which is out of reach. No route." in str(verdict)
    world.connect("far")
    world.run()
    assert world.alive() == {"db", "api"}


def test_a_stop_waits_for_the_attempt_then_says_so_and_a_later_controller_finishes_it():
    world = running()
    world.disconnect("far")
    world.stop()
    world.stack_state.dialing.add("far")
    assert wait_results.all_stopped(world.stack_state, ["db"]) is None
    world.stack_state.dialing.clear()
    assert (
        "db (far), so it may still run"
        in wait_results.all_stopped(world.stack_state, ["db"]).error["message"]
    )
    assert world.row("db").status is Status.UNKNOWN
    world.restart_controller()
    world.run()
    assert not world.alive()


def test_a_running_service_moves_only_once_its_old_agent_has_stopped_it():
    world = running()
    world.disconnect("far")
    world.edit(service("db"))
    outcome = world.up()
    world.stack_state.link_errors["far"] = Unreachable("No route.")
    assert world.run() == [] and "can't move to local" in world.verdict(outcome).error["message"]
    world.connect("far")
    assert world.run() == ["start db"] and not world.agents["far"].processes


def test_a_service_known_to_have_stopped_moves_with_its_old_agent_out_of_reach():
    world = running()
    world.stop()
    world.run()
    world.restart_controller()
    world.disconnect("far")
    for state in world.stack_state.units.values():  # as for a controller that never reached it
        state.observed.process = None
    assert world.row("db").status is Status.STOPPED
    assert not wait_results.all_stopped(world.stack_state, ["db"]).error
    world.edit(service("db"))
    world.up()
    assert world.run() == ["start db"]
    world.connect("far")
    world.run()
    assert not world.agents["far"].processes


def test_what_was_given_up_on_an_agent_is_stopped_should_that_agent_return():
    world = running()
    world.disconnect("far")
    world.edit(service("db"))
    world.orchestrator.abandon(world.stack_state.units["db"])
    far, world.agents["far"] = world.agents["far"], Agent()  # the duplicate was the user's choice
    world.up()
    assert world.run() == ["start db"]
    world.agents["far"] = far
    world.connect("far")
    world.run()
    assert not far.processes and world.agent.is_alive("db")


def test_after_a_reboot_services_return_behind_their_gates_and_finished_tasks_do_not():
    world = running(task("seed", agent="far"), service("db", "seed", agent="far"))
    world.disconnect("far")
    far = world.agents["far"] = Agent()
    far.succeeded.add("seed")  # which stays true, though the agent has forgotten it
    world.stack_state.hooks.append(SimpleNamespace(gate=lambda unit: "copying files"))
    world.connect("far")
    world.run()
    assert not far.log and world.row("db").reason == "copying files"
    world.stack_state.hooks.clear()
    world.orchestrator.gates_changed()
    world.reconcile()
    world.run()
    assert far.log == ["start db"]


def test_what_died_with_the_daemons_says_so_until_it_is_started_or_stopped():
    world = running(service("web"), service("api"), service("idle", autostart=False))
    world.agent = world.agents["local"] = Agent()
    for _ in range(2):
        world.restart_controller(resume=False)
        assert "daemons died" in world.row("web").reason
    world.start("web")
    world.run()
    world.stop()
    world.run()
    assert not any("died" in world.row(name).reason for name in ("web", "api", "idle"))
