from dataclasses import replace

import pytest

from runeya.controller.reconcile.orchestrator import Inherited
from runeya.core.errors import InvalidState, NotFound
from runeya.core.protocol.spec import inherited
from runeya.core.protocol.status import Status
from runeya.core.protocol.unit import Condition, Dependency
from support.simulation import Simulation, service, task

SHOP = (service("db"), task("migrate", "db"), service("api", "migrate"))


@pytest.fixture
def shop():
    stack = Simulation(*SHOP)
    stack.up()
    stack.run()
    return stack


def broken(planned):
    return replace(planned, spec=None, digest="", problem=InvalidState("No key.", "Import it."))


def test_every_up_runs_the_tasks_and_restarts_nothing_else(shop):
    outcome = shop.up()
    assert shop.run() == ["start migrate"]
    assert (outcome.started, outcome.restarted) == (("migrate",), ())


def test_start_and_restart_do_not_repeat_a_finished_dependency(shop):
    shop.restart("api")
    shop.start("api")
    assert shop.run() == ["stop api", "start api"]


def test_a_name_brings_up_what_it_needs_and_no_more():
    stack = Simulation(*SHOP, service("docs"), service("tool", "db", autostart=False))
    stack.start("tool")
    assert stack.run() == ["start db", "start tool"]


def test_up_leaves_a_manual_service_alone_until_it_runs_and_is_outdated():
    stack = Simulation(service("tool", autostart=False))
    assert stack.up().awaited == ()
    stack.start("tool")
    stack.edit(service("tool", autostart=False, command="new"))
    stack.up()
    assert stack.run() == ["start tool", "stop tool", "start tool"]


def test_a_once_task_runs_until_it_has_succeeded_and_never_again_even_after_down():
    stack = Simulation(task("seed", once=True), service("api", "seed"))
    stack.up()
    stack.become("seed", Status.FAILED)
    stack.up()
    assert stack.run() == ["start seed", "start seed", "start api"]
    stack.stop()
    stack.run()
    stack.agent.processes.clear()
    stack.restart_controller(resume=False)
    outcome = stack.up()
    assert stack.run() == ["start api"]
    assert (stack.row("seed").reason, stack.verdict(outcome).error) == ("succeeded earlier", None)
    stack.start("seed")
    assert stack.run() == ["start seed"]


def test_a_once_task_whose_run_by_hand_failed_is_tried_again_at_up():
    stack = Simulation(task("seed", once=True))
    stack.up()
    stack.run()
    stack.start("seed")
    stack.become("seed", Status.FAILED)
    stack.up()
    assert stack.run() == ["start seed", "start seed"]


def test_a_once_task_that_succeeds_as_it_is_stopped_has_had_its_turn():
    stack = Simulation(task("seed", once=True))
    stack.up()
    stack.agent.progress("seed")
    stack.stop()
    stack.up()
    assert stack.run() == ["start seed"]


def test_an_edit_only_marks_a_service_until_up_applies_it(shop):
    shop.edit(*SHOP[:2], service("api", "migrate", command="new"))
    assert (shop.row("api").outdated, shop.row("db").outdated, shop.run()) == (True, False, [])
    assert shop.up().restarted == ("api",)
    assert shop.run() == ["start migrate", "stop api", "start api"]
    assert (shop.row("api").outdated, shop.agent.specs["api"].argv) == (False, ("new",))


def test_removed_services_run_on_until_up_stops_them_in_reverse(shop):
    shop.edit()
    assert shop.row("db").outdated
    assert shop.up().stopped == ("db", "api")
    assert shop.run() == ["stop api", "stop db"]
    assert shop.stack_state.units == shop.agent.processes == {}


@pytest.mark.parametrize("verb", ["up", "start"])
def test_a_start_by_hand_does_not_wait_out_a_backoff(verb):
    stack = Simulation(service("api"))
    stack.up()
    stack.become("api", Status.BACKOFF, crashes=7)
    outcome = getattr(stack, verb)("api")
    assert stack.verdict(outcome) is None
    assert stack.run() == ["start api", "stop api", "start api"]


def test_restart_without_names_means_what_runs(shop):
    shop.stop("api")
    shop.run()
    shop.restart()
    assert shop.run() == ["stop db", "start db"]


def test_a_change_of_environment_restarts_just_those_whose_variables_differ():
    stack = Simulation(service("a", env={"X": "1"}), service("b"), service("c", env={"X": "1"}))
    stack.up()
    stack.stop("c")
    stack.run()
    changed = {"X": "2"}
    stack.edit(service("a", env=changed), service("b", command="new"), service("c", env=changed))
    stack.request("follow_environment")
    assert stack.run() == ["stop a", "start a"]


def test_a_fault_fails_only_its_service_and_never_stops_a_run(shop):
    shop.edit(broken(SHOP[0]), *SHOP[1:], broken(service("new")), service("fine"))
    verdict = shop.verdict(shop.up())
    assert shop.run() == ["start migrate", "start fine"]
    assert (verdict.culprit, verdict.error["message"]) == ("db", "db can't start: No key.")
    assert (shop.row("new").status, shop.row("new").reason) == ("failed", "No key. Import it.")


def test_a_variable_that_the_caller_lacks_is_found_before_anything_stops():
    stack = Simulation(service("api", env={"URL": inherited("HOST")}))
    stack.up(inherited=Inherited.of({"HOST": "here"}))
    stack.run()
    outcome = stack.restart("api", inherited=Inherited.of({}))
    assert stack.run() == []
    assert "{{HOST}} is not defined" in stack.verdict(outcome).error["message"]


def test_a_service_keeps_the_environment_of_whoever_last_started_it():
    first, second = Inherited.of({"WHO": "first"}), Inherited.of({"WHO": "second"})
    stack = Simulation(service("a"), service("b"))
    stack.up(inherited=first)
    stack.restart("b", inherited=second)
    stack.run()
    stack.restart()  # as the dashboard does, with no environment of its own
    stack.run()
    assert stack.agent.bases == {"a": first.key, "b": second.key}


@pytest.mark.parametrize("verb", ["up", "start", "restart", "stop"])
def test_one_mistyped_name_changes_nothing(shop, verb):
    with pytest.raises(NotFound, match="Did you mean 'api'"):
        getattr(shop, verb)("db", "apu")
    shop.reconcile()
    assert shop.run() == []


def test_a_mere_order_holds_a_start_back_but_starts_nothing_and_outlives_a_failure():
    stack = Simulation(service("api", Dependency("db", Condition.ORDER)), service("db"))
    stack.start("api")
    assert stack.run() == ["start api"]
    stack.stop("api")
    stack.run()
    stack.up()
    assert stack.run() == ["start db", "start api"]
    stack.become("db", Status.FAILED)
    stack.restart("api")
    assert stack.run() == ["stop api", "start api"]
