import random

from runeya.controller.state.history.texts import apply, difference

BITS = [b'"', b"\\", b"\n", b"}", b"{", b"\0", b"\xff", b'"name": "a long enough piece"', b"x" * 20]


def test_any_text_comes_back_from_any_other():
    chance = random.Random(7)
    for _ in range(1500):
        old = chance.choices(BITS, k=chance.randrange(40))
        new = list(old)
        for _ in range(chance.randrange(4)):
            at = chance.randint(0, len(new))
            new[at : at + chance.randrange(4)] = chance.choices(BITS, k=chance.randrange(4))
        old, new = b"".join(old), b"".join(new)
        assert apply(old, *difference(old, new)) == new


def test_a_string_is_never_stored_in_part():
    _, added = difference(b'[{"a": "one}long}value}here"}]', b'[{"a": "two}long}value}here"}]')
    assert b'"two}long}value}here"' in added
