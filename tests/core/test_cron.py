import time
from datetime import datetime

import pytest

from runeya.core.cron import Cron


@pytest.fixture(autouse=True)
def paris():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def runs(expression, after, count=3):
    cron, moment, found = Cron(expression), datetime.fromisoformat(after).timestamp(), []
    for _ in range(count):
        moment = cron.next_after(moment)
        found.append(time.strftime("%d %H:%M:%S%z", time.localtime(moment))[:-2])
    return " ".join(found)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("@Daily", "02 00:00:00+01 03 00:00:00+01 04 00:00:00+01"),
        ("*/20 * * * * *", "01 12:00:20+01 01 12:00:40+01 01 12:01:00+01"),
        ("0 23-1 * * *", "01 23:00:00+01 02 00:00:00+01 02 01:00:00+01"),
        ("0 9 * jan SAT-sun", "03 09:00:00+01 04 09:00:00+01 10 09:00:00+01"),
    ],
)
def test_macros_seconds_names_and_wrapping_ranges_are_read(expression, expected):
    assert runs(expression, "2026-01-01 12:00") == expected


@pytest.mark.parametrize("expression", ["30 2 * * *", "0 30 2 * * *"])
def test_a_time_of_day_comes_once_when_the_clocks_change(expression):
    assert runs(expression, "2026-03-28 12:00", 2) == "29 03:00:00+02 30 02:30:00+02"
    assert runs(expression, "2026-10-24 12:00", 2) == "25 02:30:00+02 26 02:30:00+01"
    assert runs(expression, "2026-10-25 02:10+01:00", 1) == "26 02:30:00+01"


def test_an_interval_keeps_its_pace_when_the_clocks_change():
    assert runs("@hourly", "2026-10-25 01:30") == "25 02:00:00+02 25 02:00:00+01 25 03:00:00+01"
    assert runs("@hourly", "2026-03-29 00:30") == "29 01:00:00+01 29 03:00:00+02 29 04:00:00+02"


def test_a_date_that_never_comes_is_valid_and_has_no_run():
    assert Cron("0 0 31 2 *").next_after(0) is None


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("61 * * * *", "minute"),
        ("* * * 13 *", "month"),
        ("@reboot", "1 field"),
        ("* 30-2 * * *", "hour"),
    ],
)
def test_a_bad_expression_names_its_field(expression, cause):
    with pytest.raises(ValueError, match=cause):
        Cron(expression)
