from runeya.controller.agents.host_stats import AgentStats
from runeya.core.protocol.control import HostStats

HOUR = 3600 * 10**6


def exchange(stats, skew, there=400, back=600):
    stats.take(HostStats(HOUR + there + skew, "1", 0, 1), HOUR, HOUR + there + back)
    return stats.clock_offset_us


def test_clocks_that_agree_have_no_offset_however_lopsided_the_delay():
    assert exchange(AgentStats(), 0, there=10, back=900_000) == 0


def test_a_skew_is_found_to_within_the_delay_and_a_slow_answer_does_not_disturb_it():
    stats = AgentStats()
    assert abs((found := exchange(stats, HOUR)) - HOUR) <= 600
    assert exchange(stats, HOUR, there=2_000_000, back=700) == found
    assert abs(exchange(stats, -HOUR) + HOUR) <= 600
