import random
import re

import pytest

from runeya.controller.observe.notifications.events import (
    ErrorsLogged,
    HealthChanged,
    ReachChanged,
    StatusChanged,
    Subject,
)
from runeya.controller.observe.notifications.policy import Policy
from runeya.controller.state.notifications.preferences import Topic
from runeya.core.protocol.status import Cause, Health, Status

WEB = Subject("w", "web")
API = Subject("a", "api", checked=True)
JOB = Subject("j", "job", is_task=True)
HOUR = 3600
NIGHT = 8 * HOUR


class Timeline:
    """Drives a policy as the notifier does: it asks only after news, and when told to."""

    def __init__(self):
        self.now, self.told, self.unwanted = 1000.0, [], set()
        self.policy = Policy(lambda *asked: not self.unwanted.intersection(asked))

    def hear(self, *news):
        for each in news:
            self.policy.hear(each, self.now)
        self.told += self.policy.take_due(self.now)

    def wait(self, seconds):
        end = self.now + seconds
        while (due := self.policy.next_due) <= end:
            assert due > self.now, "the notifier would spin"
            self.now = due
            self.hear()
        self.now = end

    def play(self, *news):
        for each in news:
            self.hear(each)
            self.wait(0.1)

    @property
    def titles(self):
        return [notice.title for notice in self.told]


def status(subject, to, cause="asked", reason="for a reason"):
    return StatusChanged(subject, Status(to), Cause(cause), reason)


def crash(subject):
    return status(subject, "backoff", "crashed", "exited with code 1; restarting in 100 ms")


def retry(subject):
    return status(subject, "running", "retried")


def give_up(subject):
    return status(subject, "failed", "crashed", "exited with code 1; gave up after 10 restarts")


def health(subject, to):
    return HealthChanged(subject, Health(to), "GET / answered")


def start(subject):
    return status(subject, "waiting"), status(subject, "running")


def stop(subject):
    return status(subject, "stopping"), status(subject, "stopped")


@pytest.fixture
def time():
    return Timeline()


def test_what_the_user_asked_for_stays_quiet(time):
    time.play(*start(WEB), *start(API), health(API, "healthy"))
    time.play(*start(JOB), status(JOB, "completed", "finished"))
    time.play(*stop(API), *start(API), health(API, "healthy"))
    time.play(status(WEB, "backoff", "finished"), retry(WEB))
    time.wait(HOUR)
    time.play(*stop(WEB), *stop(API))
    assert time.told + time.policy.take_all(time.now) == []


@pytest.mark.parametrize(
    ("news", "kind", "title", "severity"),
    [
        (crash(WEB), Topic.STATUS, "web crashed", "error"),
        (give_up(WEB), Topic.STATUS, "web failed", "error"),
        (status(JOB, "failed", "cannot_start"), Topic.STATUS, "job failed", "error"),
        (status(WEB, "completed", "finished"), Topic.STATUS, "web exited", "info"),
        (health(API, "unhealthy"), Topic.HEALTH, "api became unhealthy", "warn"),
        (ErrorsLogged(WEB, 1, 7, "boom"), Topic.ERRORS, "web logged an error", "warn"),
    ],
)
def test_the_first_trouble_is_told_at_once_unless_unwanted(news, kind, title, severity):
    time = Timeline()
    time.hear(news)
    [notice] = time.told
    assert (notice.kind, notice.title, notice.severity) == (kind, title, severity)
    assert (notice.id, notice.service) == (news.subject.id, news.subject.label)
    for unwanted in (kind, news.subject.id):
        time = Timeline()
        time.unwanted.add(unwanted)
        time.play(news, *start(news.subject), health(news.subject, "healthy"))
        time.unwanted.clear()
        time.wait(HOUR)
        assert time.told == []


def test_a_service_with_no_check_has_recovered_once_it_stays_up(time):
    time.play(crash(WEB), retry(WEB))
    time.wait(9)
    assert time.titles == ["web crashed"]
    time.wait(1)
    assert time.titles == ["web crashed", "web recovered"]


def test_a_service_with_a_check_has_not_recovered_until_it_passes(time):
    time.play(crash(API), retry(API))
    time.wait(HOUR)
    assert time.titles == ["api crashed"]
    time.hear(health(API, "healthy"))
    time.wait(10)
    assert (time.told[-1].title, time.told[-1].kind) == ("api recovered", Topic.STATUS)


def test_silence_from_a_lost_agent_is_no_recovery(time):
    time.play(crash(WEB), retry(WEB), ReachChanged("local", False), ReachChanged("other", True))
    time.wait(HOUR)
    assert time.titles == ["web crashed"]
    time.hear(ReachChanged("local", True))
    time.wait(10)
    assert time.titles == ["web crashed", "web recovered"]


def test_a_restart_for_bad_health_is_one_trouble_and_one_recovery(time):
    time.play(health(API, "unhealthy"), status(API, "backoff", "unhealthy"), retry(API))
    time.play(health(API, "healthy"))
    time.wait(HOUR)
    assert time.titles == ["api became unhealthy", "api recovered"]
    assert {notice.kind for notice in time.told} == {Topic.HEALTH}


def test_a_failed_task_has_recovered_when_it_succeeds_and_is_quiet_from_then_on(time):
    time.play(give_up(JOB))
    for successes in range(2):
        time.play(*start(JOB))
        time.wait(60)
        assert len(time.told) == 1 + successes
        time.play(status(JOB, "completed", "finished"))
    assert time.titles == ["job failed", "job recovered"]


@pytest.mark.parametrize(("stopped_for", "told"), [(1, ["api recovered"]), (HOUR, [])])
def test_a_restart_can_fix_a_service_but_a_start_much_later_is_ordinary(time, stopped_for, told):
    time.play(give_up(API), *stop(API))
    time.wait(stopped_for)
    time.play(*start(API), health(API, "healthy"))
    time.wait(10)
    assert time.titles == ["api failed", *told]


@pytest.mark.parametrize("alive_for", [2, 15])
def test_the_last_word_on_a_service_that_has_just_crashed_is_never_a_recovery(time, alive_for):
    for _ in range(50):
        time.play(crash(API))
        assert time.titles[-1] == "api crashed"
        time.play(retry(API), health(API, "healthy"))
        time.wait(alive_for)
    assert time.titles.count("api recovered") == (alive_for > 10)
    time.wait(HOUR)
    assert time.titles[-1] == "api recovered"


def test_a_crash_loop_is_counted_and_giving_up_does_not_wait(time):
    for attempt in range(10):
        time.hear(crash(WEB))
        time.wait(min(0.1 * 2**attempt, 30))
        time.play(retry(WEB))
    time.hear(give_up(WEB))
    assert time.titles == ["web crashed", "web crashed", "web failed"]
    assert sum(notice.count for notice in time.told) == 11
    assert "gave up after 10 restarts" in time.told[-1].text


@pytest.mark.parametrize("alive_for", [0, 20, 300])
def test_crashing_all_night_makes_a_few_notifications_and_the_last_is_true(time, alive_for):
    crashes = NIGHT // (30 + alive_for)
    for _ in range(crashes):
        time.hear(crash(WEB))
        time.wait(30)
        time.hear(retry(WEB))
        time.wait(alive_for)
    time.wait(16 * 60)
    assert len(time.told) <= 16
    assert sum(notice.count or 0 for notice in time.told) == crashes
    assert time.titles[-1] == "web recovered"


@pytest.mark.parametrize(("lines", "every", "most"), [(10_000, 0.001, 2), (NIGHT, 1, 8)])
def test_endless_errors_make_a_few_summaries_that_miss_no_line(time, lines, every, most):
    for seq in range(lines):
        time.hear(ErrorsLogged(WEB, 1, seq, f"line {seq}"))
        time.wait(every)
    time.wait(16 * 60)
    assert len(time.told) <= most
    counted = 0
    for notice in time.told:
        assert (notice.seq, notice.text) == (counted, f"line {counted}")
        counted += notice.count
    assert counted == lines


def test_after_a_calm_the_next_trouble_is_news_again(time):
    for _ in range(HOUR // 10):
        time.hear(ErrorsLogged(WEB, 1, 1, "old"))
        time.wait(10)
    time.wait(16 * 60)
    time.hear(ErrorsLogged(WEB, 1, 2, "new"))
    assert time.told[-1].text == "new"


def test_200_services_in_a_crash_loop_make_a_few_summaries_that_name_each_failure(time):
    crowd = [Subject(f"s{n}", f"s{n}") for n in range(200)]
    for attempt in range(10):
        for batch in (crowd[:1], crowd[1:90], crowd[90:]):
            time.hear(*map(retry, batch), *map(crash, batch))
            assert time.titles[0] == "s0 crashed"
        time.wait(min(0.1 * 2**attempt, 30))
    time.play(*map(give_up, crowd))
    time.wait(HOUR)
    assert len(time.told) <= 10
    assert last_words(time.told) == {subject.label: "failed" for subject in crowd}


def test_200_services_that_log_errors_all_night_fall_into_step(time):
    crowd = [Subject(f"s{n}", f"s{n}") for n in range(200)]
    for _ in range(NIGHT // 600):
        for part in range(4):
            time.hear(*(ErrorsLogged(subject, 9, 1, "boom") for subject in crowd[part::4]))
            time.wait(150)
    assert len(time.told) <= 30


def test_noisy_logs_do_not_hold_back_a_crash(time):
    time.hear(*(ErrorsLogged(Subject(f"s{n}", f"s{n}"), 5, 1, "boom") for n in range(50)))
    time.hear(crash(WEB))
    assert time.titles[-1] == "web crashed"


def test_a_mute_also_silences_what_was_held_back(time):
    time.play(crash(WEB), retry(WEB), crash(WEB))
    time.unwanted.add(WEB.id)
    time.wait(HOUR)
    assert time.titles == ["web crashed"]


def test_at_the_end_all_that_was_held_back_is_told_with_its_final_state(time):
    for _ in range(3):
        time.play(crash(WEB), retry(WEB), give_up(JOB), ErrorsLogged(API, 4, 1, "boom"))
    time.play(*stop(WEB))
    changes, errors = time.policy.take_all(time.now)
    assert changes.title == "2 services: 1 failed, 1 crashed (since stopped)"
    assert (errors.title, errors.count) == ("api logged 8 errors", 8)
    assert time.policy.take_all(time.now) == []


@pytest.mark.parametrize("seed", range(10))
def test_whatever_happens_the_last_word_on_each_service_is_its_final_state(time, seed):
    chance = random.Random(seed)
    crowd, final = [Subject(f"s{n}", f"s{n}", checked=True) for n in range(20)], {}
    for _ in range(300):
        subject = chance.choice(crowd)
        turns = {
            "crashed": crash(subject),
            "failed": give_up(subject),
            "became unhealthy": health(subject, "unhealthy"),
        } | ({"recovered": health(subject, "healthy")} if subject.label in final else {})
        final[subject.label] = chance.choice(list(turns))
        time.hear(turns[final[subject.label]])
        time.wait(chance.choice([0, 0, 0.1, 1, 40]))
    time.wait(20 * 60)
    assert last_words(time.told) == final


def last_words(notices):
    words = {}
    for notice in notices:
        if notice.service:
            words[notice.service] = notice.title.removeprefix(f"{notice.service} ")
        else:
            for outcome, names in (line.split(": ") for line in notice.text.splitlines()[1:]):
                words |= dict.fromkeys(re.findall(r"s\d+", names), outcome.lower())
    return words


def test_a_crash_and_its_traceback_are_one_message_that_leads_to_the_exception(time):
    died = StatusChanged(WEB, Status.FAILED, Cause.CRASHED, "exited with code 1", "KeyError: 1", 7)
    time.play(ErrorsLogged(WEB, 1, 7, "KeyError: 1", fatal=True), died)
    time.wait(HOUR)
    (notice,) = time.told
    assert (notice.text, notice.seq) == ("KeyError: 1\nExited with code 1", 7)
