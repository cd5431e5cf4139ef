from runeya.core.backoff import Backoff


def test_the_delay_doubles_up_to_the_longest_and_a_success_resets_it():
    backoff = Backoff(1, 5)
    assert backoff.delay == 1
    assert [backoff.advance() for _ in range(4)] == [2, 4, 5, 5]
    assert [backoff.advance(reset=True), backoff.advance()] == [1, 2]


def test_a_delay_set_by_hand_comes_back_within_the_bounds():
    backoff = Backoff(1, 5)
    for backoff.delay, expected in ((0, 1), (600, 5)):
        assert backoff.advance() == expected
