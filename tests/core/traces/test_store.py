import random

import pytest

from runeya.core.errors import BadRequest, NotFound
from runeya.core.logs.query import LogFilter
from runeya.core.traces.ids import parse_trace_id, with_trace
from runeya.core.traces.store import SpanStore
from runeya.parsers.search.matcher import Matcher
from support.spans import ROOMY, span

ID = "4bf92f3577b34da6a3ce929d0e0e4736"
SPELLINGS = [
    ID.upper(),
    f"0x{ID}",
    f"00-{ID}-00f067aa0ba902b7-01",
    "4bf92f35-77b3-4da6-a3ce-929d0e0e4736",
    f"1-{ID[:8]}-{ID[8:]}",
]


def test_reading_makes_no_file(tmp_path):
    assert SpanStore(tmp_path).traces(5) == [] and not [*tmp_path.iterdir()]


def test_the_file_stays_within_its_size_and_loses_the_oldest_traces_whole(tmp_path):
    store, rng, limit = SpanStore(tmp_path), random.Random(1), 2**20
    for first in range(1, 1200, 40):
        padding = {"a": "x" * rng.randrange(1500)}
        rows = [
            span(t, n, at=t, attributes=padding) for t in range(first, first + 40) for n in (1, 2)
        ]
        store.add(rows, limit)
        assert store.path.stat().st_size <= limit
    kept = store.traces(2000)
    assert 200 < len(kept) < 1000 and {each.spans for each in kept} == {2}
    assert [int(each.id, 16) for each in kept] == list(range(1200, 1200 - len(kept), -1))
    store.add([span(2000, 1)], limit // 4)
    assert store.path.stat().st_size <= limit // 4 and store.path.stat().st_mode & 0o077 == 0


def test_traces_are_chosen_by_all_of_their_spans(tmp_path):
    store = SpanStore(tmp_path)
    store.add([span(1, 2, 1, "api", at=900, failed=True), span(2, 1, at=5, took=500)], ROOMY)
    store.add([span(1, 1), span(3, 1, service="my-api", at=7)], ROOMY)

    def found(*units, **options):
        return [int(each.id, 16) for each in store.traces(9, units, **options)]

    assert (found(), found(slowest=True), found(longer_than_us=600)) == ([3, 2, 1], [1, 2, 3], [1])
    assert (found("api-id"), found("web-id"), found("web-id", failed=True)) == ([1], [2, 1], [1])
    with pytest.raises(BadRequest, match="Several"):
        store.find("0000")
    with pytest.raises(NotFound):
        store.find("0001")


def test_a_cursor_gives_each_span_once_and_another_files_cursor_gives_all(tmp_path):
    first, second = SpanStore(tmp_path / "a"), SpanStore(tmp_path / "b")
    rows = [span(1, n) for n in range(1, 1501)]
    first.add(rows, ROOMY)
    second.add(rows[:3], ROOMY)
    some, cursor = first.after(0)
    rest, end = first.after(cursor)
    assert some + rest == rows and first.after(end) == ([], end)
    assert second.after(end)[0] == rows[:3]
    assert first.after(second.after(0)[1])[0] == some


@pytest.mark.parametrize("grep", ["", "^paid"])
def test_an_id_is_read_and_found_in_each_usual_spelling(grep):
    assert {parse_trace_id(f" {each}\n") for each in SPELLINGS} == {ID}
    lines = [f"paid trace_id={each}" for each in SPELLINGS] + [f"paid {ID[:-1]}0", f"sent {ID}"]
    matcher = Matcher(with_trace(LogFilter(pattern=grep), ID))
    text = "".join(f"{line}\n" for line in lines).encode()
    assert matcher.matching_lines(text) == [0, 1, 2, 3, 4] + [6] * (not grep)


@pytest.mark.parametrize("text", ["", "web", "abc", ID + "0", "../logs"])
def test_what_is_no_id_is_refused(text):
    with pytest.raises(BadRequest, match="is no trace id"):
        parse_trace_id(text)
