from runeya.core.clock import describe_seconds


def test_a_duration_is_given_in_the_unit_that_people_would_use():
    said = map(describe_seconds, (0.25, 0.9996, 1.64, 30, 200, 7200, 432_000))
    assert list(said) == ["250 ms", "1 s", "1.6 s", "30 s", "3 min", "2 h", "5 d"]
