from runeya.controller.reconcile.cron_table import CronTable
from runeya.core.protocol.status import Status
from support.simulation import Simulation, service, task

NOON = 1_800_000_000  # on the minute


def minutely():
    cron_table = CronTable()
    assert cron_table.follow({"job": "* * * * *"}, NOON + 1)
    assert not cron_table.follow({"job": "* * * * *"}, NOON + 70)
    return cron_table


def test_a_time_comes_once():
    cron_table = minutely()
    assert [cron_table.take_due(NOON + t) for t in (59, 60, 61, 120)] == [[], ["job"], [], ["job"]]


def test_a_long_sleep_is_followed_by_one_run():
    cron_table = minutely()
    assert [cron_table.take_due(NOON + 86_400 + t) for t in (5, 6, 7)] == [["job"], [], []]


def test_a_clock_that_is_set_back_neither_repeats_a_run_nor_stalls_the_next():
    cron_table = minutely()
    assert [cron_table.take_due(NOON + t) for t in (60, 58, 60)] == [["job"], [], []]
    assert cron_table.take_due(NOON - 86_399) == []
    assert cron_table.next_due == NOON - 86_340


def fire(simulation):
    obstacle = simulation.orchestrator.run_on_schedule(simulation.stack_state.units["job"])
    simulation.reconcile()
    simulation.deliver()
    return obstacle


def scheduled(command="run"):
    job = task("job", "db", command=command, schedule="@daily", autostart=False)
    return service("db", autostart=False), job


def test_up_arms_a_task_and_starts_only_what_it_needs():
    simulation = Simulation(*scheduled())
    assert simulation.up().awaited == ("db",)
    assert simulation.run() == ["start db"]
    simulation.edit(*scheduled("edited"))
    simulation.restart_controller()
    assert simulation.stack_state.schedules() == {"job": "@daily"}
    assert (fire(simulation), fire(simulation)) == (None, "the last one is still running")
    assert simulation.agent.specs["job"].argv == ("run",)

    simulation.up()
    assert simulation.run() == ["start job"]  # the one run, which was left to finish
    assert fire(simulation) is None
    assert simulation.agent.specs["job"].argv == ("edited",)
    simulation.stop("job")
    assert not simulation.stack_state.schedules()


def test_a_reboot_disarms():
    simulation = Simulation(*scheduled())
    simulation.up()
    simulation.agent.processes.clear()
    simulation.restart_controller(resume=False)
    assert not simulation.stack_state.schedules()


def test_a_task_that_fails_after_a_save_no_longer_counts_as_done():
    simulation = Simulation(task("build"), service("web", "build", autostart=False))
    simulation.up()
    simulation.run()
    simulation.become("build", Status.FAILED)
    simulation.start("web")
    assert simulation.run() == ["start build", "start web"]
