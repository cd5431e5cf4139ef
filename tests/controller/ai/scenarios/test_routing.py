import random

import pytest

from runeya.controller.ai.conversations.live import new_message
from runeya.controller.ai.scenarios.executor import MOST_CONTEXT, prompt_of
from runeya.controller.ai.scenarios.graph import Graph
from runeya.controller.ai.scenarios.routing import (
    NoRoute,
    StepFailed,
    choose,
    instruction,
    route,
    without_token,
)
from runeya.core.errors import BadRequest
from runeya.core.protocol.conversation import Choice, MessageType
from support.scenarios import scenario

DRESSES = ("{}", "**{}**", "`{}`", "{}.", "**{}.**", "__{}__.", '"{}"', "  {}\t")
NOISE = ("", "PASS", "PASS1", "PASS2", "FAIL", "It works.", "é ✓", "```", " ")


def test_the_instruction_names_each_token():
    assert instruction([]) == ""
    assert "PASS" in instruction(["x"]) and "FAIL" in instruction(["x"])
    wanted = 'Reply PASS1 for "a" or PASS2 for "b c" or PASS3 for "d"'
    assert instruction(["a", "b c", "d"]).startswith(wanted)


def test_only_the_last_non_empty_line_counts_however_it_is_dressed():
    chance = random.Random(1)
    for _ in range(2000):
        edges, end = chance.randint(1, 100), chance.choice(("\n", "\r\n"))
        taken = chance.randrange(edges)
        token = chance.choice(("PASS", "pass", "Pass")) + ("" if edges == 1 else str(taken + 1))
        before = end.join(chance.choices(NOISE, k=chance.randint(0, 4)))
        after = "".join(chance.choices((end, " ", "\t"), k=chance.randint(0, 4)))
        reply = before + end + chance.choice(DRESSES).format(token) + after
        assert route(reply, edges, "n") == taken
        assert route(reply, 0, "n") is None
        assert without_token(reply) == before.strip()
        with pytest.raises(NoRoute):
            route(f"{reply} {chance.choice(('maybe', 'PASS', '?'))}".replace(end, " "), edges, "n")


@pytest.mark.parametrize(
    ("edges", "lines"),
    [
        (1, ("I would not PASS", "PASS1", "PASSED", "PASS?", "~~PASS~~", "paß", "PASS FAIL")),
        (2, ("PASS", "FAIL", "PASS3", "PASS0", "PASS01", "PASS1.5", "PASS1 or PASS2", "PASS²")),
    ],
)
def test_any_other_token_is_an_error_that_quotes_it(edges, lines):
    for line in lines:
        with pytest.raises(NoRoute) as refusal:
            route(f"PASS\nPASS1\n{line}", edges, "Look")
        assert f"'Look' ended with \"{line}\"" in refusal.value.message


def test_fail_ends_the_run_and_silence_is_no_pass():
    with pytest.raises(StepFailed):
        route("PASS\n**fail**\n", 1, "n")
    with pytest.raises(NoRoute, match="replied nothing"):
        route(" \n", 1, "n")


def test_a_choice_is_a_number_an_id_or_a_label():
    choices = [Choice("2", "Yes"), Choice("x", "No"), Choice("y", "no")]
    picks = [choose(choices, each).id for each in (2, "2", "3", "x", " yes")]
    assert picks == ["x", "2", "y", "x", "2"]
    assert choose(choices[:1], None) is choices[0] and choose([], None) is None
    for wrong in (None, 0, 4, -1, "", "NO", "maybe"):
        with pytest.raises(BadRequest):
            choose(choices, wrong)


def test_the_start_has_no_incoming_edge_or_else_is_first():
    assert Graph.from_json(scenario("a>b", "c>a", "d>a")).start.id == "c"
    assert Graph.from_json(scenario("b>a", "a>b")).start.id == "b"


def test_context_is_bounded_and_a_short_output_stays_whole():
    graph = Graph.from_json(scenario("a>b", "b>c", "c>d", d={"allPredecessors": True}))
    texts = {"a": f"head{'x' * 10**6}tail", "b": "brief", "c": "y" * 10**6}
    said = [
        new_message(MessageType.ASSISTANT, f"{text}\nPASS", speaker=graph.step(key).speaker)
        for key, text in texts.items()
    ]
    prompt = prompt_of(graph, graph.step("d"), said, None)
    assert MOST_CONTEXT - 10 < len(prompt) < MOST_CONTEXT + 2000
    assert all(part in prompt for part in ("headx", "xtail", "\nbrief\n", "left out"))
