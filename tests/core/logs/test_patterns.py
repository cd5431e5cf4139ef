import random
from urllib.parse import quote

from runeya.core.logs import masking, patterns
from runeya.core.logs.masking import MASK, Masker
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
            data = (b"z" * dice.choice([0, 40_000])).join(parts)
            assert literals.found_in(data) == {each for each in strings if each in data}


def test_a_busy_log_is_masked_as_a_quiet_one_is_wherever_its_slices_end(monkeypatch):
    dice = random.Random(2)
    monkeypatch.setattr(patterns, "_SLICE", 100)
    monkeypatch.setattr(masking, "_LARGE", 0)
    for secrets in (["abab", "babb"], ["k" * 30 + "\n" + "z9" * 40], ["😀😀ab😀", "p@ss/w"]):
        pieces = [*secrets, *(quote(quote(each)) for each in secrets), "ab", "\n", "." * 7]
        texts = [
            "".join(dice.choices([*pieces, "." * 450], k=dice.randrange(25))) for _ in range(150)
        ]
        masked = []
        for quiet_bytes in (2**60, -1):
            monkeypatch.setattr(patterns, "_QUIET_BYTES", quiet_bytes)
            masked.append(list(map(Masker(secrets).mask_text, texts)))
        assert masked[0] == masked[1] and MASK in "".join(masked[0])
