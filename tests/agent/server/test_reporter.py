from dataclasses import replace

from runeya.agent.server.reporter import Reporter
from runeya.core.protocol.status import Cause, ProcessStatus, Status
from support.agent_rig import eventually

RUNNING = ProcessStatus("web", "web", 1, Status.RUNNING)


async def first_report(reporter):
    reports = reporter.reports(lambda: 1)
    report = await anext(reports)
    await reports.aclose()
    return report


async def test_a_agent_event_is_offered_to_each_controller_until_one_has_recorded_it():
    reporter = Reporter(lambda _: RUNNING, {}.__setitem__)
    reporter.changed(RUNNING)
    for _ in range(2):
        (agent_event,) = (await first_report(reporter)).happenings
    reporter.unrecorded.recorded(agent_event.number)
    report = await first_report(reporter)
    assert (report.happenings, report.processes) == ((), (RUNNING,))


async def test_a_crash_and_its_restart_are_two_happenings_not_four():
    reporter = Reporter(lambda _: RUNNING, {}.__setitem__)
    reporter.know(RUNNING)
    reporter.changed(replace(RUNNING, status=Status.STOPPING, cause=Cause.CRASHED))
    reporter.changed(replace(RUNNING, status=Status.BACKOFF, cause=Cause.CRASHED))
    reporter.changed(replace(RUNNING, status=Status.WAITING, cause=Cause.RETRIED))
    reporter.changed(RUNNING)
    told = [
        (h.previous_status, h.process.status) for h in (await first_report(reporter)).happenings
    ]
    assert told == [("running", "backoff"), ("backoff", "running")]


async def test_unrecorded_happenings_pass_to_the_next_agent_and_recorded_ones_do_not(rig):
    rig.start("web")
    await rig.until("web", ready=True)
    await rig.stop("web")
    before = rig.stack.reporter.unrecorded.after(0)
    async with rig.away():
        pass
    assert rig.stack.reporter.unrecorded.after(0) == before
    rig.apply(recorded=before[0].number)
    async with rig.away():
        pass
    assert rig.stack.reporter.unrecorded.after(0) == before[1:] != ()


async def test_a_agent_event_that_lingers_is_noted_in_case_the_agent_is_killed():
    notes = {}
    Reporter(lambda _: RUNNING, notes.__setitem__).changed(RUNNING)
    assert '"running"' in await eventually(lambda: notes.get(1))
