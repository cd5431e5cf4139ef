"""One input for each kind of fault that the fuzzers found, since a short run may miss it."""

import json
from fnmatch import fnmatchcase
from random import Random

import pytest
from fixtures.state_files import StateFiles, service
from fuzz import stored_targets, stream_targets, written_targets  # noqa: F401
from fuzz.targets import TARGETS, as_bytes, cpu_limit

from runeya.controller.api.parsing import parse
from runeya.controller.state.edits.services import set_service
from runeya.core.errors import BadRequest, RuneyaError
from runeya.core.fswatch.patterns import Patterns


def _query(**fields):
    return {"owners": ["web"], **fields}


def _event(**fields):
    return json.dumps(fields)


READ = [
    ("ignore_patterns", "*a" * 30 + "b\n" + "*" * 30 + "c\n" + "**/a/" * 14 + "c"),
    ("watch_globs", "x" * 300),
    ("watch_globs", "../" + "x" * 300),
    ("claude_events", _event(type="system", subtype="init", session_id="s", model=1)),
    ("claude_events", _event(type="system", subtype="api_retry", attempt=float("inf"))),
    ("codex_events", _event(type="item.started", item={"id": 1, "type": "web_search"})),
    *(
        ("transaction_journal", [{"name": name, "replaces": "absent"}])
        for name in ("x" * 300, "x/" * 3000, "a\0", "\ud800")
    ),
]
REFUSED = [
    ("import_compose", "services: {db: {image: db, restart: '::3'}}"),
    ("chunks", b"\1\0\0\0\0\0\0\0["),
    ("chunks", b"\2\0\0\0\0\0\0\0[]"),
    ("log_queries", "[" * 100_000),
    ("log_queries", _query(buckets=10**6)),
    ("log_queries", _query(buckets=-1)),
    ("search_patterns", "a{" + "9" * 5000 + "}"),
]


def _cases(table):
    return pytest.mark.parametrize(("name", "content"), table, ids=[name for name, _ in table])


@pytest.fixture
def read(name, content, tmp_path, monkeypatch):
    seeds, reader = TARGETS[name].prepare(StateFiles(tmp_path, monkeypatch))
    with cpu_limit():
        yield lambda: reader(next(iter(seeds)), as_bytes(content))


@_cases(READ)
def test_what_once_broke_a_reader_is_read(read):
    read()  # a target asserts what must hold of its result


@_cases(REFUSED)
def test_what_once_broke_a_reader_is_refused(read):
    with pytest.raises(RuneyaError):
        read()


@pytest.mark.parametrize(
    "change",
    [{"env": {"A": float("nan")}}, {"env.A": float("inf")}],
)
def test_no_edit_writes_what_cannot_be_read_back(change, tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(services=[service("web")])
    with pytest.raises(RuneyaError):
        set_service(files.store, "web", change)
    assert files.read("services") == [service("web")]


def test_a_request_is_refused_before_its_depth_can_exhaust_the_stack():
    with pytest.raises(BadRequest, match="nested past the limit"):
        parse(dict, b'{"a":' * 600 + b"1" + b"}" * 600)


def test_patterns_that_do_not_backtrack_miss_no_match():
    def matches(globs, names):
        if not (globs and names):
            return not (globs or names)
        if globs[0] == "**":
            return any(matches(globs[1:], names[at:]) for at in range(len(names)))
        return fnmatchcase(names[0], globs[0]) and matches(globs[1:], names[1:])

    random, found = Random(0), 0
    for _ in range(150):
        words = ("**", "**", "*", "a", "*a*", "*b*a", "a*?*", "*[ab]*b*")
        globs = [*random.choices(words, k=random.randint(0, 5)), random.choice(words[2:])]
        patterns = Patterns(["/" + "/".join(globs)])
        for _ in range(30):
            names = random.choices(("a", "b", "ab", "ba", "abba", "bab"), k=random.randint(1, 7))
            expected = matches(globs, names)
            assert bool(patterns.verdict("/".join(names), False)) == expected, (globs, names)
            found += expected
    assert found > 200


def test_half_a_character_in_an_old_projects_name_is_refused(tmp_path, monkeypatch):
    _, reader = TARGETS["migration"].prepare(StateFiles(tmp_path, monkeypatch))
    with pytest.raises(RuneyaError, match="name"):
        reader("project.json", as_bytes({"name": "\udcff", "serviceIds": []}))
