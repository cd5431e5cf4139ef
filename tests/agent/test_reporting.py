from dataclasses import replace

from runeya.agent.reporting import Reporter
from runeya.core.status import Cause, ProcessStatus, Status

RUNNING = ProcessStatus("web", "web", 1, Status.RUNNING)


async def first_report(reporter):
    reports = reporter.reports(lambda: 1)
    report = await anext(reports)
    await reports.aclose()
    return report


async def test_a_happening_is_offered_to_each_controller_until_one_has_recorded_it():
    reporter = Reporter(lambda _: RUNNING)
    reporter.changed(RUNNING)
    for _ in range(2):
        (happening,) = (await first_report(reporter)).happenings
    reporter.recorded(happening.number)
    report = await first_report(reporter)
    assert (report.happenings, report.processes) == ((), (RUNNING,))


async def test_a_crash_and_its_restart_are_two_happenings_not_four():
    reporter = Reporter(lambda _: RUNNING)
    reporter.know(RUNNING)
    reporter.changed(replace(RUNNING, status=Status.STOPPING, cause=Cause.CRASHED))
    reporter.changed(replace(RUNNING, status=Status.BACKOFF, cause=Cause.CRASHED))
    reporter.changed(replace(RUNNING, status=Status.WAITING, cause=Cause.RETRIED))
    reporter.changed(RUNNING)
    told = [
        (h.previous_status, h.process.status) for h in (await first_report(reporter)).happenings
    ]
    assert told == [("running", "backoff"), ("backoff", "running")]
