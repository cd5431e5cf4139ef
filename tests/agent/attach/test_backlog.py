from runeya.agent.attach.viewer import MOST_BYTES, Backlog
from runeya.agent.keeper.client import Piece
from runeya.agent.logs.tap import RECENT_BYTES
from runeya.core.logs.masking import Masker

MASKER = Masker(["swordfish"])


def test_a_viewer_that_reads_nothing_costs_bounded_memory_and_is_told_of_the_gap():
    backlog = Backlog(lambda: MASKER)
    for _ in range(3 * MOST_BYTES // 2**16):
        backlog.add(Piece(0, 0, 0, b"x" * 2**16))
    backlog.add(Piece(0, 0, 0, b"> "))
    notice, *frames = iter(backlog.take, None)
    assert "the log has all" in notice.text
    assert sum(map(len, frames)) <= MOST_BYTES and frames[-1] == b"\0> "


def test_what_is_recalled_never_begins_or_ends_inside_a_secret():
    backlog = Backlog(lambda: MASKER)
    backlog.recall(Piece(0, 5000, 0, b"ordfish".ljust(RECENT_BYTES) + b"\nkey: sword"))
    backlog.add(Piece(0, 0, 0, b"fish"))
    assert list(iter(backlog.take, None)) == [b"\0key: ", b"\0********"]
