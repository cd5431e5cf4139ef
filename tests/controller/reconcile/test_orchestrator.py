import pytest

from runeya.controller.reconcile.orchestrator import Inherited
from runeya.controller.reconcile.stack_state import StackState
from runeya.core.protocol.status import Cause, Status
from runeya.core.protocol.unit import Condition, Dependency
from support.simulation import Simulation, service, task

SHOP = (service("db"), task("migrate", "db"), service("api", "migrate"), service("docs"))


def running(*planned, **options):
    stack = Simulation(*planned, **options)
    stack.up()
    stack.run()
    return stack


def test_independent_services_start_together_and_the_rest_in_order():
    stack = Simulation(*SHOP)
    stack.up()
    assert stack.done() == ["start db", "start docs"]
    assert stack.run() == ["start migrate", "start api"]


@pytest.mark.parametrize(
    ("condition", "starts_at"),
    [(Condition.STARTED, "spawn"), (Condition.READY, "ready"), (Condition.EXITED, "exit")],
)
def test_a_dependent_starts_exactly_when_its_condition_is_met(condition, starts_at):
    stack = Simulation(service("first"), service("second", Dependency("first", condition)))
    steps = {
        "spawn": stack.up,
        "ready": lambda: stack.advance("first"),
        "exit": lambda: stack.become("first", Status.FAILED, cause=Cause.CRASHED),
    }
    for moment, step in steps.items():
        step()
        assert ("start second" in stack.done()) == (moment == starts_at)


def test_a_dependency_that_could_not_be_spawned_has_neither_started_nor_exited():
    stack = Simulation(service("first"), service("second", Dependency("first", Condition.EXITED)))
    stack.up()
    stack.become("first", Status.FAILED, cause=Cause.CANNOT_START)
    assert stack.alive() == set()


def test_a_dependent_waits_for_every_replica():
    stack = Simulation(service("web.1"), service("web.2"), service("proxy", "web.1", "web.2"))
    stack.up("proxy")
    stack.advance("web.1")
    assert "proxy" not in stack.alive()
    stack.advance("web.2")
    assert "proxy" in stack.alive()


def test_stopping_goes_in_reverse_also_through_a_finished_task():
    stack = running(*SHOP)
    stack.stop()
    assert stack.done() == ["stop api", "stop docs"]
    assert stack.row("db").reason == "stopping once api has stopped"
    assert stack.run() == ["stop db"]


def test_a_kill_overtakes_a_stop_and_waits_for_nobody():
    stack = running(service("db"), service("api", "db"))
    stack.stop()
    stack.stop(kill=True)
    stack.stop()
    assert stack.done() == ["stop api", "kill db", "kill api"]


def test_a_blip_delays_a_waiting_dependent_and_spares_a_running_one():
    stack = running(service("db"), service("api", "db"), service("late", "db", autostart=False))
    stack.become("db", Status.BACKOFF, crashes=1)
    stack.request("up", ["api"])
    stack.run()
    stack.become("db", Status.RUNNING)  # unhealthy
    stack.start("late")
    assert stack.done() == []
    assert stack.run() == ["start late"]
    assert stack.agent.processes["api"].ready


def test_a_service_waits_for_the_database_behind_its_finished_migration():
    stack = running(*SHOP)
    stack.restart("db", "api")
    stack.advance("api", "db")
    assert stack.done() == ["stop api", "stop db", "start db"]
    assert stack.run() == ["start api"]


def test_restarting_a_waiting_service_neither_wedges_nor_doubles_it():
    stack = Simulation(service("db"), service("api", "db"))
    stack.up()
    for _ in range(3):
        stack.restart("api")
    assert stack.run() == ["start db", "start api"]


def test_stopping_a_waiting_service_cancels_its_wait():
    stack = Simulation(service("db"), service("api", "db"))
    stack.up()
    assert stack.stop("api").stopped == ("api",)
    assert stack.run() == ["start db"]
    assert stack.row("api").reason == "stopped before it started"


FOLLOWERS = (service("db"), service("api", Dependency("db", restart=True)), service("other", "db"))


def test_a_follower_goes_down_before_a_restart_of_its_dependency_and_up_after():
    stack = running(*FOLLOWERS)
    assert stack.restart("db").restarted == ("db", "api")
    assert stack.run() == ["stop api", "stop db", "start db", "start api"]


def test_a_follower_restarts_once_its_crashed_dependency_is_ready_again():
    stack = running(*FOLLOWERS)
    stack.become("db", Status.BACKOFF)
    stack.advance("db")
    assert stack.done() == []
    assert stack.run() == ["stop api", "start api"]


def test_a_follower_that_was_stopped_stays_stopped():
    stack = running(*FOLLOWERS)
    stack.stop("api")
    stack.run()
    stack.restart("db")
    assert stack.run() == ["stop db", "start db"]


def test_following_begins_and_ends_at_up_without_a_restart():
    plain = (service("db"), service("api", "db"))
    stack = running(*plain)
    for planned, followers in ((FOLLOWERS[:2], ("api",)), (plain, ())):
        stack.edit(*planned)
        stack.up()
        assert stack.run() == []
        assert stack.restart("db").restarted == ("db", *followers)
        stack.run()


def test_a_once_task_does_not_follow_restarts():
    stack = running(service("db"), task("seed", Dependency("db", restart=True), once=True))
    stack.restart("db")
    assert stack.run() == ["stop db", "start db"]


def test_a_renamed_service_starts_only_when_its_old_self_is_gone():
    stack = running(service("old"))
    stack.edit(service("new"))
    outcome = stack.up()
    assert (stack.done(), stack.row("new").reason) == (["stop old"], "waiting for old to stop")
    assert stack.run() == ["start new"]
    assert (outcome.stopped, stack.verdict(outcome).error) == (("old",), None)
    assert set(stack.saved) == set(stack.agent.processes) == {"new"}


def test_services_that_swap_ports_wait_for_each_other():
    stack = running(service("a", ports=(1,)), service("b", ports=(2,)))
    stack.edit(service("a", ports=(2,)), service("b", ports=(1,)))
    stack.up()
    stack.advance("a")
    assert stack.done() == ["stop a", "stop b"]
    assert sorted(stack.run()) == ["start a", "start b"]


def test_a_service_that_moves_stops_on_one_agent_before_it_starts_on_the_other():
    stack = running(service("api"), agents=("local", "far"))
    stack.edit(service("api", agent="far"))
    stack.up(inherited=Inherited.of({"HOME": "/home/me"}))
    assert stack.run() == ["stop api"]
    far = stack.agents["far"]
    assert (far.log, far.bases, stack.agent.processes) == (["start api"], {"api": None}, {})


def test_a_dead_agent_shows_as_unknown_and_stalls_no_other():
    stack = running(service("db"), service("api", "db", agent="far"), agents=("local", "far"))
    stack.disconnect("far")
    assert stack.row("api").status is Status.UNKNOWN
    stack.stop()
    assert stack.run() == ["stop db"]
    stack.connect("far")
    stack.run()
    assert stack.alive() == set()


def test_a_new_controller_touches_nothing_that_runs():
    stack = running(*SHOP)
    stack.restart_controller()
    assert stack.run() == []
    assert all(stack.row(each.unit.id).ready for each in SHOP)


def test_a_new_controller_finishes_a_start_with_the_specs_that_were_applied():
    stack = Simulation(*SHOP)
    stack.up()
    stack.edit()
    stack.restart_controller()
    assert stack.run() == ["start db", "start docs", "start migrate", "start api"]


def test_orders_that_were_lost_are_given_again():
    stack = Simulation(*SHOP)
    stack.request("up", ())
    stack.restart_controller()
    assert stack.run() == ["start db", "start docs", "start migrate", "start api"]
    stack.request("stop", (), False)
    stack.disconnect()
    stack.connect()
    assert sorted(stack.run()) == ["stop api", "stop db", "stop docs"]


def test_without_the_applied_state_what_runs_is_still_seen_and_stopped_in_order():
    stack = running(*SHOP)
    stack.saved.clear()
    stack.restart_controller()
    assert stack.row("api").ready
    stack.stop()
    assert stack.run()[-1] == "stop db"
    assert stack.alive() == set()


def test_what_an_agent_lost_comes_back_in_order_but_finished_tasks_do_not():
    stack = running(*SHOP)
    stack.disconnect()
    stack.agent.processes.clear()
    stack.connect()
    assert stack.run() == ["start db", "start docs", "start api"]


def test_after_a_reboot_nothing_starts_unasked():
    stack = running(*SHOP)
    stack.agent.processes.clear()
    stack.restart_controller(resume=False)
    assert stack.run() == []
    assert stack.row("db").status is Status.STOPPED


def test_the_work_of_a_start_grows_in_step_with_the_stack(monkeypatch):
    looks, current = [], StackState.current
    monkeypatch.setattr(StackState, "current", lambda *given: looks.append(1) or current(*given))

    def work(size):
        looks.clear()
        running(service("0"), *(service(f"{n}", f"{n - 1}") for n in range(1, size)))
        return len(looks)

    assert work(200) < 4.5 * work(50)
