"""Cron expressions in local time. cronsim reads them; this adds macros and ranges that wrap."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from cronsim import CronSim, CronSimError

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_CYCLES = (range(60), range(60), range(24), range(1, 32), range(1, 13), range(7))
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_NUMBERS = {4: {n: i + 1 for i, n in enumerate(_MONTHS)}, 5: {n: i for i, n in enumerate(_DAYS)}}
_RANGE = re.compile(r"([0-9]{1,2}|[a-z]{3})-([0-9]{1,2}|[a-z]{3})(?:/0*([1-9][0-9]*))?")
_ANY_TIME = datetime(2000, 1, 1)


class Cron:
    def __init__(self, expression: str) -> None:
        """Five fields, six with the second first, or a macro. Raises ValueError with the cause."""
        text = expression.strip().lower()
        fields = _MACROS.get(text, text).split()
        if len(fields) not in (5, 6):
            raise ValueError(f"it has {len(fields)} field{'' if len(fields) == 1 else 's'}")
        fields = ["0", *fields][-6:]
        second, minute, hour, day, month, weekday = map(_unwrapped, fields, range(6))
        try:  # the day and the month apart, since a date that never comes is no bad syntax
            parsed = CronSim(f"{second} {minute} {hour} {day} * {weekday}", _ANY_TIME)
            CronSim(f"* * * {month} *", _ANY_TIME)
        except CronSimError as error:
            raise ValueError(str(error).lower()) from None
        self.seconds = sorted(parsed.seconds)
        # With five fields cronsim does as cron does when the clocks change: a time of day that is
        # skipped or repeated comes once.
        self.five_fields = f"{minute} {hour} {day} {month} {weekday}"

    def next_after(self, moment: float) -> float | None:
        """In epoch seconds. None for a date such as 31 February."""
        try:
            minutes = CronSim(self.five_fields, datetime.fromtimestamp(moment - 60, _LocalTime()))
        except CronSimError:
            return None
        times = (minute.timestamp() + second for minute in minutes for second in self.seconds)
        return next((time for time in times if time > moment), None)


def _unwrapped(field: str, position: int) -> str:
    """With ranges such as "22-2" and "fri-sun" spelled out."""
    cycle, names, terms = _CYCLES[position], _NUMBERS.get(position, {}), []
    for term in field.split(","):
        if found := _RANGE.fullmatch(term):
            first, last = (int(e) if e.isdigit() else names.get(e, -1) for e in found.groups()[:2])
            if last in cycle and last < first <= cycle[-1] + (position == 5):  # 7 is Sunday too
                values = [*range(first, cycle.stop), *range(cycle.start, last + 1)]
                term = ",".join(map(str, values[:: int(found[3] or 1)]))
        terms.append(term)
    return ",".join(terms)


class _LocalTime(tzinfo):
    """The system's zone with its daylight saving, whatever form TZ has."""

    def fromutc(self, dt: datetime) -> datetime:
        return datetime.fromtimestamp(dt.replace(tzinfo=UTC).timestamp()).replace(tzinfo=self)

    def utcoffset(self, dt: datetime | None) -> timedelta | None:
        if dt is None:
            return None
        wall = dt.replace(tzinfo=None)
        return wall - datetime.fromtimestamp(wall.timestamp(), UTC).replace(tzinfo=None)

    def dst(self, dt: datetime | None) -> None:
        return None

    def tzname(self, dt: datetime | None) -> None:
        return None
