import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fixtures.state_files import service

from runeya.controller.ai.memory.facts import Facts, load_facts, save_facts
from runeya.controller.state.models.memory import MOST_FACTS, Fact
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import RuneyaError
from support.faults import prove_all_or_nothing

SAMPLE = Path(__file__).parents[3] / "fixtures" / "memory-1" / "memory.json"


def contents(files):
    return [fact["content"] for fact in files.json("memory", "list")]


def test_facts_are_added_found_changed_and_forgotten_with_nothing_running(files):
    first = files.json("memory", "add", "The api warms its cache slowly")["fact"]
    files.run("memory", "add", "-", "--source", "wiki", stdin="\ufeffMail goes\r\nto \x1b[1mdisk\n")
    assert contents(files) == ["Mail goes to disk", "The api warms its cache slowly"]
    assert files.json("memory", "search", "caching") == [first]
    changed = files.json("memory", "set", first["id"], "--confidence", "0.5")
    assert (changed["content"], changed["confidence"]) == (first["content"], 0.5)
    assert "never" in files.run("memory", "list").stdout

    assert "already" in files.fails("memory", "set", first["id"], "Mail goes to disk.").message
    assert "'nope'" in files.fails("memory", "rm", first["id"], "nope").message
    files.run("memory", "rm", first["id"], first["id"])
    assert "--yes" in files.fails("memory", "clear").fix
    assert files.json("memory", "clear", "--yes") == {"forgotten": 1}
    assert contents(files) == []


@pytest.mark.parametrize(
    "arguments",
    [[" \u200b"], ["x" * 1001], ["x", "--confidence", "nan"], ["x", "--source", "s" * 201]],
)
def test_what_is_no_fact_is_refused(files, arguments):
    assert files.fails("memory", "add", *arguments).exit_code == 2


def test_facts_are_encrypted_and_hold_no_secret_even_with_a_typo_in_a_file(files):
    (files.root / ".env").write_text("API_TOKEN=from-the-env-file\n")
    sealed = [{"key": "K", "value": files.seal("two\nlines!")}]
    files.write(services=[service("api", envSecrets=sealed, envFiles=["gone", ".env"])])
    files.run("memory", "add", "use two\nlines! or from-the-env-file or later-secret")
    assert load_facts(files.store)[0].content == "use ******** or ******** or later-secret"
    stored = files.path / "memory.private.json"
    assert b"later-secret" not in stored.read_bytes() and stored.stat().st_mode & 0o077 == 0

    files.write(environments=f'[{{"value": "{files.seal("later-secret")}" oops')
    assert contents(files) == ["use ******** or ******** or ********"]


def test_a_rewording_merges_and_keeps_the_surer_source(files):
    first = Facts(files.store).remember("The API needs Redis.", "user", 1).fact
    again = Facts(files.store).remember("`API` needs Redis", "mcp", 0.4)
    assert again.merged and Facts(files.store).all() == [again.fact]
    assert (again.fact.id, again.fact.source, again.fact.confidence) == (first.id, "user", 1)


def test_a_fact_that_differs_only_in_case_or_in_an_ending_is_kept(files):
    said = ["Set DEBUG=1", "Set debug=1", "set debug=1", "Drop users", "Drop user", "Use A", "Use"]
    assert not any(files.json("memory", "add", text)["merged"] for text in said)
    assert sorted(contents(files)) == sorted(said)


def test_only_what_is_recalled_counts_as_used(files):
    facts = Facts(files.store, lambda: 5)
    for content, confidence in (("db is slow", 1), ("db is big", 0.1), ("mail is off", 1)):
        facts.remember(content, "user", confidence)
    facts.search("mail")
    found, matching = Facts(files.store, lambda: 9).recall("db", 1)
    assert ([fact.content for fact in found], matching) == (["db is slow"], 2)
    assert [fact.last_used_at for fact in facts.all()] == [None, None, 9]


def test_a_full_memory_refuses_news_but_still_merges(files):
    save_facts(files.store, [Fact(f"{n}", f"fact {n}", "user", 1, 0, 0) for n in range(MOST_FACTS)])
    assert "1,000" in files.fails("memory", "add", "one more").message
    assert files.json("memory", "add", "A fact 7.")["merged"]


def test_writers_at_once_lose_no_fact(files):
    def add(number):
        Facts(StateStore(files.store.data)).remember(f"fact {number}", "user", 1)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(12)))
    assert len(contents(files)) == 12


def test_a_failed_write_leaves_the_facts_whole(files):
    def prepare():
        Facts(files.store).clear()
        Facts(files.store).remember("old", "user", 1)

    prove_all_or_nothing(
        prepare,
        lambda: Facts(files.store).remember("new", "user", 1),
        lambda: [fact.content for fact in load_facts(files.store)],
    )


@pytest.mark.parametrize("damage", ["key", "{", "[]", '{"version": 1, "encryptedFacts": 3}'])
def test_a_memory_that_does_not_open_is_never_written_over_but_can_be_cleared(files, damage):
    files.run("memory", "add", "precious")
    if damage == "key":
        files.lose_key()
    else:
        (files.path / "memory.private.json").write_text(damage)
    assert "runeya memory clear" in files.fails("memory", "add", "new").fix
    assert files.json("memory", "clear", "-y") == {"forgotten": None}
    files.run("memory", "add", "new")
    assert contents(files) == ["new"]


def test_a_later_releases_memory_is_left_alone(files):
    (files.path / "memory.private.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(RuneyaError, match="Upgrade"):
        Facts(files.store).clear()


def test_the_first_format_still_opens(files):
    shutil.copy(SAMPLE, files.path / "memory.private.json")
    (files.path / ".encryption.key").write_bytes(bytes(range(32)))
    at = 1_700_000_000_000
    assert Facts(files.store).all() == [
        Fact("ffee0011", "Le café lit la file « commandes ».", "mcp", 0.7, at + 3000, at + 3000),
        Fact(
            *("0a1b2c3d", "The api needs 20 s to warm its cache.", "user", 1),
            *(at, at + 1000, at + 2000),
        ),
    ]
