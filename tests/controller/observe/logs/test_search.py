"""Over a real reader process, with only the socket to the agent left out."""

import asyncio
from contextlib import aclosing, asynccontextmanager
from types import SimpleNamespace

import psutil
import pytest
from fixtures.log_store import put, query, read, writer

from runeya.agent.logs.reader_process import read_in_process
from runeya.controller.observe.logs import search
from runeya.controller.observe.logs.search import PagedSearch, Search, search_page, within_time
from runeya.controller.observe.logs.stack_logs import StackLogs
from runeya.core.errors import BadRequest, RuneyaError
from runeya.core.logs.levels import Level
from runeya.core.protocol.unit import LOCAL_AGENT
from runeya.parsers.search.reader import LogReader

UNITS = [SimpleNamespace(id=name, label=name) for name in "abc"]


@pytest.fixture
def logs(tmp_path):
    @asynccontextmanager
    async def call(_, asked):
        async with aclosing(read_in_process(tmp_path, asked)) as answer:
            yield SimpleNamespace(receive_any=lambda: anext(answer, None))

    yield StackLogs({LOCAL_AGENT: SimpleNamespace(call=call, clock_offset_us=0)})
    commands = (child.as_dict(["cmdline"])["cmdline"] for child in psutil.Process().children())
    assert not [command for command in commands if command and str(tmp_path) in command]


@pytest.mark.parametrize("text", ["", "7"])
@pytest.mark.parametrize("limit", [1, 4, 25])
async def test_pages_have_no_gap_and_no_repeat_while_more_is_written(tmp_path, text, limit):
    async def collect(asked):  # in this process, as there are many pages
        with LogReader(tmp_path, asked) as reader:
            found = list(reader.history())
            return found, {"cursors": reader.cursors, "more": reader.more, "unreachable": {}}

    a, b = writer(tmp_path / "a", max_bytes=3000), writer(tmp_path / "b")
    for n in range(60):
        put(a, f"a{n}", "7", ts=1000 * (1 + n // 3))
        put(b, f"b{n}", ts=1000 * (1 + n // 5))
    whole = [row for name in "ab" for row in read(tmp_path / name, text=text, annotate=True)]
    whole.sort(key=lambda row: (row["ts"], row["service"], row["seq"]), reverse=True)
    assert sum("notice" in row for row in whole) == 1
    lines, cursor = [], None
    while cursor or not lines:
        asked = PagedSearch(text=text, limit=limit, cursor=cursor)
        page = await search_page(SimpleNamespace(collect=collect), UNITS, asked)
        lines, cursor = lines + page.lines, page.next
        put(b, "late 7")
    assert lines == whole


async def test_a_follower_goes_on_from_its_cursors_and_counts_what_it_skips(tmp_path, logs):
    put(log := writer(tmp_path / "a"), "seen", "skipped", "skipped too", "WARN kept")
    seen = []
    async with aclosing(logs.follow(query("a", start={"a": 2}, burst=1))) as answer:
        async for chunks, _ in answer:
            seen += [(each.role, each.seq, each.count) for each in chunks]
            if chunks and log.next_seq == 5:
                put(log, "new")
            if len(seen) == 3:
                break
    assert seen == [("skipped", 2, 2), ("match", 4, 1), ("match", 5, 1)]


async def test_a_histogram_comes_in_the_summary(tmp_path, logs):
    put(writer(tmp_path / "a"), "one", "WARN two", ts=5000)
    chunks, summary = await within_time(logs, query("a", buckets=1))
    assert (chunks, summary["histogram"]) == ([], {"start": 5, "width": 1, "bars": [[2, 1, 0]]})


async def test_a_pathological_pattern_times_out_and_holds_up_no_other_search(
    tmp_path, logs, monkeypatch
):
    put(writer(tmp_path / "a"), "a" * 60 + "!")
    stuck = asyncio.create_task(within_time(logs, query("a", pattern="(a+)+$")))
    assert (await within_time(logs, query("a", text="!")))[0]
    with pytest.raises(RuneyaError, match="backtracks too much") as caught:
        await stuck
    assert caught.value.field == "pattern"
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0.3)
    with pytest.raises(RuneyaError, match="Narrow it"):
        await within_time(logs, query("a", pattern="(a+)+$"))


async def test_a_bad_cursor_or_id_is_refused(logs):
    with pytest.raises(BadRequest, match="no cursor"):
        await search_page(logs, UNITS, PagedSearch(cursor="W10="))
    with pytest.raises(BadRequest, match="no service id"):
        await within_time(logs, query("../a"))


def test_a_search_becomes_a_filter():
    asked = Search(text="t", grep="g", level=Level.WARN, where=("a=1",), until="1767225600")
    same = query(text="t", pattern="g", level=Level.WARN, where=("a=1",), until=1767225600000)
    assert asked.filter() == same.filter
