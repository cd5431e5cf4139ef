from runeya.controller.agents.vitals import Vitals
from runeya.core.control import Pulse

HOUR = 3600 * 10**6


def exchange(vitals, skew, there=400, back=600):
    vitals.take(Pulse(HOUR + there + skew, "1", 0, 1), HOUR, HOUR + there + back)
    return vitals.clock_offset_us


def test_clocks_that_agree_have_no_offset_however_lopsided_the_delay():
    assert exchange(Vitals(), 0, there=10, back=900_000) == 0


def test_a_skew_is_found_to_within_the_delay_and_a_slow_answer_does_not_disturb_it():
    vitals = Vitals()
    assert abs((found := exchange(vitals, HOUR)) - HOUR) <= 600
    assert exchange(vitals, HOUR, there=2_000_000, back=700) == found
    assert abs(exchange(vitals, -HOUR) + HOUR) <= 600
