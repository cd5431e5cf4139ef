import json
import os
import random
import subprocess
import sys

import pytest
from fixtures.log_store import put, query, read, writer

from runeya.core.logs.segment import list_segments

# In a process of its own, since pytest's has threads, and so would not fork.
SEARCH = """
import json, os, sys
from pathlib import Path
from runeya.core.logs.query import LogQuery
from runeya.parsers.search.reader import LogReader
forks = []
os.register_at_fork(after_in_parent=lambda: forks.append(1))
os.sched_getaffinity = lambda _: range(3)
chunks = LogReader(Path(sys.argv[1]), LogQuery.loads(sys.argv[2])).history(may_fork=True)
print(json.dumps([[each for chunk in chunks for each in chunk.records(chunk.owner)], len(forks)]))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def search(folder, **options):
    argv = [
        sys.executable,
        "-P",
        "-c",
        SEARCH,
        folder.parent,
        query(folder.name, **options).dumps(),
    ]
    return subprocess.run(argv, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A log that has lost its oldest segments, and one in the middle."""
    log, chance = writer(tmp_path_factory.mktemp("logs") / "web", max_bytes=2**18), random.Random(1)
    while log.next_seq < 9000:
        lines = (json.dumps({"ms": chance.randrange(200), "a": "a" * 30}) for _ in range(40))
        put(log, *lines, ts=10**15 + log.next_seq * 1000)
    os.unlink(log.folder / f"{list_segments(log.folder)[5]:016d}.log")
    return log.folder


@pytest.mark.parametrize(
    "options",
    [
        {"text": '"ms": 7'},
        {"pattern": r"1\d5", "context": 2},
        {"where": ("ms>150",), "annotate": True},
        {"where": ("ms<9",), "since": 10**12 + 5500, "until": 10**12 + 8000},
        {"text": "77", "start": {"web": 6011}, "stop": {"web": 8777}},
    ],
)
def test_workers_find_what_one_process_does_and_tell_of_the_same_gaps(folder, options):
    wanted = read(folder, **options)
    assert len(wanted) > 5
    assert json.loads(search(folder, **options).stdout) == [wanted, 3]


def test_an_error_in_a_worker_is_raised_by_the_search(folder):
    assert search(folder, pattern="(a+)+$").stderr.count("The search timed out") == 1
