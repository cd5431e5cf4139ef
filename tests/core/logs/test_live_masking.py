from runeya.core.logs.live_masking import LiveMasker
from runeya.core.logs.masking import Masker

MASKER = Masker(["swordfish"])


def test_a_secret_is_masked_wherever_reads_and_colours_split_it():
    text = b"a swordfish, a sword\x1b[1mfish, a sword> "
    for size in range(1, len(text)):
        live = LiveMasker()
        shown = b"".join(
            live.feed(text[at : at + size], MASKER) for at in range(0, len(text), size)
        )
        assert shown == b"a ********, a ********, a sword> ", size


def test_an_echo_is_never_held_back_and_never_shown_twice():
    live = LiveMasker()
    for key in (b"s", b"w", b"s", b"w", b"i", b"m"):
        live.typed(key)
        assert live.feed(key, MASKER) == key


def test_typing_the_start_of_a_secret_does_not_reveal_the_rest():
    live = LiveMasker()
    live.typed(b"sw")
    assert [live.feed(part, MASKER) for part in (b"sw", b"ord", b"fish")] == [b"sw", b"", b"*" * 8]
