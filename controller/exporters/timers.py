"""A cron expression as systemd's calendar events."""

from collections.abc import Iterable
from datetime import datetime

from cronsim import CronSim, CronSimError

from ...core.cron import Cron

_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


def calendar_events(expression: str) -> list[str]:
    """Empty for what they can't say, such as the last working day or 31 February."""
    cron = Cron(expression)
    try:
        parsed = CronSim(cron.five_fields, datetime(2000, 1, 1))
    except CronSimError:
        return []
    numbered = {day % 7 for day in parsed.weekdays if isinstance(day, int)}
    if min(parsed.days) < 1 or not all(isinstance(day, int) for day in parsed.weekdays):
        return []
    time = f"{_list(parsed.hours, 24)}:{_list(parsed.minutes, 60)}:{_list(cron.seconds, 60)}"
    months, days = _list(parsed.months, 12), _list(parsed.days, 31)
    weekdays = ",".join(_WEEKDAYS[day] for day in sorted(numbered)) if len(numbered) < 7 else ""
    # Where both are given, cron takes a day that matches either, and systemd one that matches both.
    pairs = [(weekdays, days)] if parsed.day_and else [(weekdays, "*"), ("", days)]
    return [f"{weekday} *-{months}-{day} {time}".strip() for weekday, day in pairs]


def _list(values: Iterable[int], all_of_them: int) -> str:
    found = sorted(values)
    return "*" if len(found) == all_of_them else ",".join(f"{value:02}" for value in found)
