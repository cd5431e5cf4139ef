import pytest

from chaos.lines import Logged, audit
from chaos.reality import Run

RUNS = [Run("a", 3), Run("b", 2)]
NOTICES = {
    "drop1": "1 line was dropped because the log could not be written: no space left on device",
    "drop2": "2 lines were dropped because the log could not be written: no space left on device",
    "keeper": "the keeper died during the last run, so its last lines may be missing",
    "stopped": "stopped",
}


def log(sketch):
    return [
        Logged(NOTICES[word], own=True)
        if word in NOTICES
        else Logged(f"line {word[0]} {word[1]} ******** -")
        for word in sketch.split()
    ]


@pytest.mark.parametrize(
    ("sketch", "figures"),
    [
        ("a1 a2 a3 stopped b1 b2", (5, 0, 0)),
        ("a1 a2 a3 a4 b1 b2", (6, 0, 0)),  # killed between a line and its count
        ("a1 drop1 a3 b1 b2", (4, 1, 0)),
        ("a1 a2 drop2 b2", (3, 2, 0)),
        ("a1 keeper b1 b2", (3, 0, 2)),
        ("a1 a2 a3 keeper", (3, 0, 2)),
    ],
)
def test_a_log_passes_if_each_gap_has_its_notice(sketch, figures):
    found = audit(RUNS, log(sketch))
    assert (found.problems, (found.stored, found.dropped, found.cut_short)) == ([], figures)


@pytest.mark.parametrize(
    ("sketch", "problem"),
    [
        ("a1 a3 b1 b2", "1 lost"),
        ("a1 a2 stopped b1 b2", "1 lost"),
        ("a1 a2 a3 b1", "1 lost"),
        ("", "5 lost"),
        ("a1 drop1 b1 b2", "2 lost"),  # the notice counts too few
        ("drop1 a1 a3 b1 b2", "1 lost"),  # or stands elsewhere
        ("a1 keeper a3 b1 b2", "1 lost"),  # no run goes on without its keeper
        ("a1 a2 a3 keeper b2", "1 lost"),
        ("a1 a2 a2 a3 b1 b2", "repeated"),
        ("a1 a2 a3 a4 a4 b1 b2", "repeated"),
        ("a1 a2 a3 b1 a4 b2", "out of order"),
        ("a1 a2 a3 a5 b1 b2", "never written"),
        ("a1 a2 a3 c1 b1 b2", "never written"),
    ],
)
def test_any_other_gap_or_repeat_fails(sketch, problem):
    (found,) = audit(RUNS, log(sketch)).problems
    assert problem in found


def test_pieces_are_joined_and_a_garbled_line_fails():
    pieces = [Logged("line a 1 ***", partial=True), Logged("***** -")]
    assert not audit([Run("a", 1)], pieces).problems
    assert audit([Run("a", 1)], pieces[::-1]).problems


def test_a_deleted_log_excuses_only_the_lines_that_it_held():
    assert not audit(RUNS, log("a3 b1 b2"), deleted=2).problems
    assert audit(RUNS, log("b1 b2"), deleted=2).problems
