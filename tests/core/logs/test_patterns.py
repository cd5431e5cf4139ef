import random

from runeya.core.logs import patterns
from runeya.core.logs.patterns import Literals


def test_literals_are_found_as_a_search_for_each_would_find_them(monkeypatch):
    dice, alphabet = random.Random(1), b"ab\0\n\\.\xff"
    for _ in range(60):
        monkeypatch.setattr(patterns, "_QUIET_BYTES", dice.choice([-1, 20_000]))
        strings = [bytes(dice.choices(alphabet, k=dice.choice([1, 4, 9, 70]))) for _ in range(8)]
        by_clue = {}
        for each in strings:
            by_clue.setdefault(each[:3], set()).add(each)
        literals = Literals(by_clue)
        for _ in range(8):
            parts = [each[: dice.choice([2, 66, 70])] for each in dice.sample(strings, 2)]
            data = (b"z" * dice.choice([0, 9000])).join(parts)
            assert literals.found_in(data) == {each for each in strings if each in data}
