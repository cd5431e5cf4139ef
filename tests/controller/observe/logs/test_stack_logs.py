import asyncio
import random
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

from runeya.agent.logs.reader_process import read_in_process
from runeya.agent.logs.writer import Chunk, LogWriter, Position
from runeya.controller.observe.logs.stack_logs import StackLogs
from runeya.core.errors import Unreachable
from runeya.core.logs.chunk import Stream
from runeya.core.logs.query import LogFilter, LogQuery
from runeya.parsers.search.reader import LogReader

BEGINNING = 1_700_000_000_000_000
HOSTS = {"a": "local", "b": "ahead", "c": "ahead", "d": "behind"}
SKEWS = {"local": 0, "ahead": 3_600_000_000, "behind": -90_000_000}


class Machine:
    """A link to an agent whose clock is off, with a real reader behind it."""

    def __init__(self, folder, skew):
        self.folder, self.clock_offset_us, self.down = folder, skew, False

    async def attempted(self):
        await asyncio.sleep(0)

    async def require(self, timeout):
        if self.down:
            raise Unreachable("It is down.")

    @asynccontextmanager
    async def call(self, _, asked):
        async with aclosing(read_in_process(self.folder, asked)) as answer:
            yield SimpleNamespace(receive_any=lambda: anext(answer, None))


def spread_logs(tmp_path):
    """The same lines twice: over three machines, and all in the folder "one"."""
    chance, machines = random.Random(7), {n: Machine(tmp_path / n, s) for n, s in SKEWS.items()}
    for step in range(120):
        owner, count = chance.choice("abcd"), chance.randint(1, 4)
        text = "".join(f"{step}.{n} {chance.choice(['hit', *'....'])}\n" for n in range(count))
        for place, skew in ((HOSTS[owner], SKEWS[HOSTS[owner]]), ("one", 0)):
            chunk = Chunk(BEGINNING + step * 1000 + skew, Stream.STDOUT, text.encode(), count)
            (tmp_path / place).mkdir(exist_ok=True)
            LogWriter(tmp_path / place / owner).append(chunk, Position())
    return machines, StackLogs(machines, HOSTS.get)


def lines_of(chunks):
    return [line for chunk in chunks for line in chunk.records(chunk.owner)]


async def test_skewed_machines_answer_as_one_store_would(tmp_path):
    _, logs = spread_logs(tmp_path)
    everything, at = LogQuery(tuple("abcd")), BEGINNING // 1000
    for changes in (
        {},
        {"last": 37},
        {"first": 23},
        {"filter": LogFilter(since=at + 30, until=at + 60)},
        {"filter": LogFilter(text="hit"), "last": 9, "context": 1},
    ):
        query = replace(everything, **changes)
        found, summary = await logs.collect(query)
        with LogReader(tmp_path / "one", query) as reader:
            assert lines_of(found) == lines_of(reader.history()), changes
            assert (summary["cursors"], summary["more"]) == (reader.cursors, reader.more)

    bars = (await logs.collect(replace(everything, buckets=10)))[1]["histogram"]
    assert bars["start"] == at
    assert sum(bar[0] for bar in bars["bars"]) == sum(reader.cursors.values()) - len(HOSTS)


async def test_a_machine_out_of_reach_is_named_and_hides_no_other(tmp_path):
    machines, logs = spread_logs(tmp_path)
    machines["ahead"].down = True
    found, summary = await logs.collect(LogQuery(tuple("abcd")))
    assert {chunk.owner for chunk in found} == {"a", "d"}
    assert summary["unreachable"] == {"ahead": "It is down."}
