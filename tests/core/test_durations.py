from datetime import UTC, datetime

import pytest

from runeya.core.durations import parse_moment
from runeya.core.errors import BadRequest

NOW = datetime(2026, 1, 20, 12, 0)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("90s", datetime(2026, 1, 20, 11, 58, 30)),
        ("1h30m ago", datetime(2026, 1, 20, 10, 30)),
        ("2 Days", datetime(2026, 1, 18, 12, 0)),
        ("9:05", datetime(2026, 1, 20, 9, 5)),
        ("14:05:06", datetime(2026, 1, 19, 14, 5, 6)),
        ("yesterday", datetime(2026, 1, 19)),
        ("2026-01-02 03:04", datetime(2026, 1, 2, 3, 4)),
        ("2026-01-02T03:04:05Z", datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)),
        ("1767225600", datetime(2026, 1, 1, tzinfo=UTC)),
        ("1767225600000", datetime(2026, 1, 1, tzinfo=UTC)),
    ],
)
def test_times_are_read_as_people_type_them(text, moment):
    assert parse_moment(text, int(NOW.timestamp() * 1000)) == moment.timestamp() * 1000


@pytest.mark.parametrize("text", ["", "10", "5 parsecs", "25:00", "01/02/2026", "9" * 400 + "d"])
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(BadRequest, match="like 30s"):
        parse_moment(text, 0)
