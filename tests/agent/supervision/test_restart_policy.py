import pytest

from runeya.agent.supervision.restart_policy import Ending, judge
from runeya.core.protocol.spec import ProcessSpec, RestartPolicy, RestartStrategy
from runeya.core.protocol.status import Cause

CRASH = Ending(Cause.CRASHED, "exited with code 1", lasted=0.1)


def spec(*policy, **fields):
    return ProcessSpec("id", "web", ("true",), "/", restart=RestartPolicy(*policy, **fields))


@pytest.mark.parametrize(
    ("strategy", "retried"),
    [
        ("none", {"unhealthy"}),
        ("on-failure", {"crashed", "unhealthy"}),
        ("always", {"finished", "forked_away", "crashed", "unhealthy", "cannot_start"}),
    ],
)
def test_each_strategy_restarts_after_just_these_endings(strategy, retried):
    endings = [Ending(cause, "") for cause in set(Cause) - {Cause.ASKED, Cause.RETRIED}]
    verdicts = {each.cause: judge(spec(RestartStrategy(strategy)), each, 0) for each in endings}
    assert {cause for cause, verdict in verdicts.items() if verdict.delay is not None} == retried


def test_the_delay_doubles_up_to_30_seconds_and_the_limit_ends_it():
    delays = [judge(spec(), CRASH, crashes).delay for crashes in range(11)]
    assert delays == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, None]
    assert judge(spec(), CRASH, 10).reason == "exited with code 1; gave up after 10 restarts"
    assert judge(spec(max_restarts=0), CRASH, 0).delay is None


def test_always_never_gives_up_and_slows_down_even_from_no_delay():
    always = spec(RestartStrategy.ALWAYS, backoff_ms=0)
    assert [judge(always, CRASH, crashes).delay for crashes in (0, 1, 10**6)] == [0, 0.002, 30]


def test_a_first_delay_above_the_ceiling_is_honoured():
    assert [judge(spec(backoff_ms=60_000), CRASH, crashes).delay for crashes in (0, 3)] == [60, 60]


def test_a_run_of_30_seconds_resets_the_delay_and_the_count():
    assert judge(spec(), Ending(Cause.CRASHED, "", lasted=30), 10)[:2] == (0.1, 1)
    assert judge(spec(), Ending(Cause.CRASHED, "", lasted=29.9), 10).delay is None


@pytest.mark.parametrize("strategy", list(RestartStrategy))
def test_start_retries_limit_only_the_runs_that_end_before_they_are_ready(strategy):
    limited = spec(strategy, max_restarts=0, start_retries=2)
    assert [judge(limited, CRASH, crashes).delay for crashes in range(3)] == [0.1, 0.2, None]
    later = judge(limited, Ending(Cause.CRASHED, "exited with code 1", lasted=1.5), 2)
    assert (later.delay, later.crashes) == (None if strategy == "none" else 0.1, 0)
