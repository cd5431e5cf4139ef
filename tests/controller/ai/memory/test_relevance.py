import random

import pytest

from runeya.controller.ai.memory.relevance import gist, rank, stem
from runeya.controller.state.models.memory import Fact

DAY = 86_400_000
NOW = 1000 * DAY


def fact(content, confidence=1.0, days_old=0, used=None):
    return Fact(content, content, "user", confidence, 0, NOW - days_old * DAY, used)


@pytest.mark.parametrize(
    "words",
    [
        "retry retries retried retrying",
        "crash crashes crashed crashing",
        "stop stops stopped stopping",
        "use uses used using",
        "cache caches cached caching",
        "fix fixes fixed",
        "need needs needed",
        "process processes",
    ],
)
def test_a_words_forms_meet(words):
    assert len(set(map(stem, words.split()))) == 1


def test_rare_words_count_most_and_unrelated_facts_are_left_out():
    facts = [fact(f"The api serves route {n}") for n in "abcdef"]
    facts += [fact("The api crashes when PostgreSQL is slow"), fact("Mail is sent by the worker")]
    found = rank(facts, "why is the api crashing?", NOW)
    assert found[0] is facts[6] and facts[7] not in found
    assert rank(facts, "postgres", NOW) == [facts[6]]
    assert rank([fact("数据库很慢"), *facts], "数据库", NOW)[0].content == "数据库很慢"


def test_of_equal_matches_the_surer_and_the_fresher_comes_first():
    doubted, old, best = fact("db x", 0.2), fact("db y", days_old=300), fact("db z")
    assert rank([doubted, old, best], "db", NOW) == [best, old, doubted]
    used = fact("db w", days_old=300, used=NOW)
    assert rank([old, used], "", NOW) == [used, old]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("api uses port 3000", "api uses port 4000"),
        ("api is safe to restart", "api is not safe to restart"),
        ("api depends on db", "db depends on api"),
        ("retry if lag > 5", "retry if lag < 5"),
        ("it needs node 1.20", "it needs node 12.0"),
        ("it speaks http", "it speaks https"),
    ],
)
def test_facts_that_are_alike_but_differ_in_meaning_are_not_the_same(one, other):
    assert gist(one) != gist(other)


def test_any_text_finds_itself_whatever_surrounds_it():
    chance = random.Random(8)
    for _ in range(300):
        noise = ["".join(chance.choices("aeisdgn é日_-.1\u0301ß", k=12)) for _ in range(4)]
        facts = [fact(f"{each} word") for each in noise]
        assert facts[0] in rank(facts, facts[0].content, NOW)
        assert gist(f"The {facts[0].content}.") == gist(facts[0].content)
