import json
import random
from urllib.parse import quote

import pytest

from runeya.agent.logs.lines import LONGEST_LINE, LineCutter
from runeya.core.logs.ansi import keep_only_colours, strip_escapes
from runeya.core.logs.masking import Masker

SECRETS = ["hunter2", "ter2-overlap", 'p@ß "w"/x', "ab\ncd\nef", "zzzz"]
SPELLINGS = [
    *SECRETS,
    "hunter2-overlap",
    quote(SECRETS[2], safe=""),
    json.dumps(SECRETS[2])[1:-1],
    SECRETS[3].replace("\n", "\r\n"),
]
COLOURS = ["\x1b[31m", "\x1b[0m", "\x1b[38;2;10;20;30m", "\x1b[K", "\x1b]8;;http://h/\x1b\\"]
FILLERS = ["word ", "hun", "ab", "é", "😀", "\n", "\n", "\r\n", "\r", "\r\r", "50%", *COLOURS]
MASKER, NO_MASKER = Masker(SECRETS), Masker(())


def output(chance):
    parts = []
    for _ in range(chance.randrange(1, 25)):
        if (roll := chance.random()) < 0.25:
            tint = chance.choice([0, 0.4])
            letters = chance.choice(SPELLINGS).replace("\r\n", "\0")
            text = "".join(c + chance.choice(COLOURS) * (chance.random() < tint) for c in letters)
            parts.append(text.replace("\0", "\r\n").encode())
        else:
            parts.append(b"\xff\xe2\x82" if roll > 0.95 else chance.choice(FILLERS).encode())
    return b"".join(parts)


def cut(pieces, masker=NO_MASKER, flush=lambda: False):
    cutter, cuts = LineCutter(), []
    for piece in pieces:
        cuts += cutter.feed(piece, masker)
        cuts += cutter.flush(masker) if flush() else []
    cuts += cutter.finish(masker)
    assert cutter.offset == sum(map(len, pieces))
    return cuts


def shattered(data, chance):
    places = sorted(chance.sample(range(len(data) + 1), chance.randrange(len(data) + 1)))
    return [data[a:b] for a, b in zip([0, *places], [*places, len(data)], strict=True)]


def as_read(cuts):
    """The pieces put together as a reader would, each stripped of colours on its own."""
    text = ""
    for each in cuts:
        piece = strip_escapes(each.text).decode()
        if piece.startswith("\r"):
            text, piece = text[: text.rfind("\n") + 1], piece[1:]
        text += piece[:-1] if each.partial else piece
    return text


@pytest.mark.parametrize("seed", range(4))
def test_any_reads_and_idle_flushes_give_the_same_text_and_never_a_secret(seed):
    chance = random.Random(seed)
    for _ in range(150):
        data = output(chance)
        cuts = cut(shattered(data, chance), MASKER, lambda: chance.random() < 0.5)
        assert as_read(cuts) == as_read(cut([data], MASKER)), data
        stored = b"".join(each.text[:-1] if each.partial else each.text for each in cuts)
        for text in (stored.decode(), strip_escapes(stored).decode()):
            assert not [spelling for spelling in SPELLINGS if spelling in text], data


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"a\r\nb\r\r\n\r\n", "a\nb\n\n"),
        (b"1%\r50%\r100%\ndone", "100%\ndone\n"),
        (b"kept\r\x1b[0m\r\x1b[K\n", "kept\n"),
        (b"abc\r\x1b[Kdef\n", "def\n"),
        (b"caf\xe9 \xe2\x82\xac \x00\n\xe2\x82", "caf\ufffd € \0\n\ufffd\n"),
    ],
)
def test_line_ends_progress_bars_and_bad_bytes_read_as_on_a_terminal(data, text):
    bytewise = [bytes([byte]) for byte in data]
    assert as_read(cut([data])) == as_read(cut(bytewise, flush=lambda: True)) == text


def test_a_flush_shows_a_prompt_but_holds_what_may_become_a_secret():
    cutter = LineCutter()
    assert cutter.feed(b"Token: hunt", MASKER) == []
    assert cutter.flush(MASKER) == [(b"Token: \n", True, 7)]
    assert cutter.feed(b"ing\n", MASKER) == [(b"hunting\n", False, 15)]


@pytest.mark.parametrize("shift", range(0, 12, 2))
def test_a_line_over_the_limit_is_split_with_nothing_dropped_or_revealed(shift):
    line = "x" * (LONGEST_LINE - shift) + "😀hun\x1b[1mter2" + "é" * LONGEST_LINE + "\n"
    data = line.encode()
    cuts = cut([data[at : at + 250_000] for at in range(0, len(data), 250_000)], MASKER)
    assert as_read(cuts) == line.replace("hun\x1b[1mter2", "********")
    assert max(len(each.text) for each in cuts) <= LONGEST_LINE + 8
    assert [each.partial for each in cuts] == [True] * (len(cuts) - 1) + [False]


@pytest.mark.parametrize(
    "unit", [b"\r", b"\r\x1b[m", b"\x1b[", b"\x1b]", b"0", b" ", b"z", b"ab\n", b"\xf0", b"hunter"]
)
def test_a_megabyte_of_hostile_bytes_is_taken_and_never_held_for_ever(unit):
    """Quadratic work on this much would take hours, and meet the suite's timeout."""
    data = b"\x1b[" + unit * (LONGEST_LINE // len(unit) + 100)
    cutter = LineCutter()
    cuts = cutter.feed(data, MASKER) + cutter.flush(MASKER)
    assert len(cutter.pending) <= LONGEST_LINE
    assert all(b"zzzz" not in keep_only_colours(each.text) for each in cuts)
