import pytest

from runeya.controller.reconcile.wait_results import all_stopped, timed_out
from runeya.core.protocol.status import Cause, Status
from support.simulation import Simulation, service


@pytest.fixture
def stack():
    stack = Simulation(service("db"), service("api", "db"))
    stack.outcome = stack.up("api")
    return stack


def test_there_is_no_verdict_until_all_are_ready(stack):
    stack.advance("db")
    assert stack.verdict(stack.outcome) is None
    stack.advance("api")
    assert stack.verdict(stack.outcome).error is None


def test_the_readiness_of_the_run_before_a_restart_does_not_count(stack):
    stack.run()
    assert stack.verdict(stack.request("restart", ["api"])) is None


@pytest.mark.parametrize(
    ("status", "fields", "message"),
    [
        (Status.FAILED, {}, "db failed: it broke"),
        (Status.BACKOFF, {"crashes": 3}, "db ended 3 times in a row: it broke"),
        (Status.BACKOFF, {"cause": Cause.CANNOT_START}, "db can't start: broke"),
        (Status.COMPLETED, {"cause": Cause.FINISHED}, "db is not running: it broke"),
    ],
)
def test_the_culprit_is_the_one_at_fault_and_not_one_that_waits(stack, status, fields, message):
    stack.become("db", status, reason="broke", **fields)
    verdict = stack.verdict(stack.outcome)
    assert (verdict.culprit, verdict.error["message"]) == ("db", message)


def test_two_crashes_leave_hope(stack):
    stack.become("db", Status.BACKOFF, crashes=2)
    assert stack.verdict(stack.outcome) is None


def test_a_stop_from_elsewhere_ends_the_wait(stack):
    stack.stop("db")
    assert stack.verdict(stack.outcome).error["message"] == "db is stopped."


@pytest.mark.parametrize("checked", [False, True])
def test_a_service_that_exits_0_fails_only_if_it_promised_to_serve(stack, checked):
    stack.advance("db")
    stack.become("api", Status.COMPLETED, cause=Cause.FINISHED, checked=checked)
    verdict = stack.verdict(stack.outcome)
    assert (bool(verdict.error), bool(verdict.warnings)) == (checked, not checked)


def test_a_timeout_blames_the_root_of_the_delay(stack):
    verdict = timed_out(stack.stack_state, ["api"], 5)
    assert verdict.culprit == "db"
    assert verdict.error["message"].startswith("db was not ready after 5 s")


def test_a_stop_is_over_only_when_the_agent_says_so(stack):
    stack.run()
    stack.stop()
    stack.disconnect()
    assert all_stopped(stack.stack_state, ["db", "api"]) is None
    stack.connect()
    stack.run()
    assert all_stopped(stack.stack_state, ["db", "api"]).error is None


def test_a_stop_that_a_start_overtook_is_a_failure(stack):
    stack.run()
    stack.stop()
    stack.up()
    verdict = all_stopped(stack.stack_state, ["db", "api"])
    assert (verdict.culprit, verdict.error["code"]) == ("db", "conflict")


def test_a_stop_out_of_reach_is_a_failure_and_not_a_hang():
    stack = Simulation(service("api", agent="far"), agents=("local", "far"))
    stack.up()
    stack.disconnect("far")
    stack.stop()
    assert all_stopped(stack.stack_state, ["api"]).error["code"] == "unreachable"


def test_a_waiting_row_says_for_whom_and_how_they_are(stack):
    assert stack.row("api").reason == "waiting for db to be ready"
    stack.become("db", Status.FAILED)
    assert stack.row("api").reason == "waiting for db (which has failed)"


def test_a_timeout_blames_a_removed_service_that_is_slow_to_make_way():
    stack = Simulation(service("old"))
    stack.up()
    stack.edit(service("new"))
    verdict = timed_out(stack.stack_state, stack.up().awaited, 5)
    assert verdict.error["message"].startswith("old had not stopped after 5 s")


def test_a_wait_that_gained_a_dependency_nobody_starts_fails_at_once(stack):
    stack.edit(service("db"), service("cache"), service("api", "db", "cache"))
    stack.start("db")
    assert stack.verdict(stack.outcome).error["fix"] == "Run: runeya start api"
    outcome = stack.start("api")
    stack.run()
    assert stack.verdict(outcome).error is None
