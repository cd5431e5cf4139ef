import random

import pytest

from runeya.controller.ai.enterprises.chart import Chart, addressee
from runeya.controller.ai.enterprises.delegation import read_reply
from runeya.controller.state.models.enterprise import Enterprise
from support.enterprises import chart_of

NAMES = ("Tester", "Head of QA", "Développeur", "Owner's deputy", "R&D", "测试")
TASKS = ("Look.", "Is a < b > c?", "Run:\n```sh\nmake\n```", 'Say "to=x"\n\n- one', "<b>é</b>")
OPENINGS = ('<delegate to="{}">', "<Delegate  TO = '{}' >", "< delegate to={}>")
OPENINGS += ("<delegate name=\u201c{}\u201d>", '<delegate to="{}" priority="high">')


def test_tasks_are_read_however_a_model_spells_and_wraps_the_blocks():
    rng = random.Random(1)
    for _ in range(1000):
        meant = [(rng.choice(NAMES), rng.choice(TASKS)) for _ in range(rng.randint(1, 4))]
        gap, closing = (
            rng.choice(["", "\n", " \r\n"]),
            rng.choice(["</delegate>", "</ DELEGATE>", ""]),
        )
        blocks = "\n".join(
            f"{rng.choice(OPENINGS).format(to)}{gap}{task}{gap}{closing}" for to, task in meant
        )
        reading = read_reply("My plan.\n" + rng.choice(["{}", "```xml\n{}\n```"]).format(blocks))
        assert [(each.to, each.task) for each in reading.delegations] == meant, blocks
        assert not reading.garbled


def test_any_jumble_of_tags_is_read_without_inventing_or_losing_text():
    rng = random.Random(2)
    parts = ["<delegate", " to=", '"', "'", ">", "</delegate>", "\n", "`", "```", "word", "<", "\0"]
    for _ in range(3000):
        text = "".join(rng.choices(parts, k=rng.randint(0, 14)))
        reading = read_reply(text)
        assert all(each.task in text for each in reading.delegations)
        assert reading.delegations or reading.rest == text.strip()


@pytest.mark.parametrize(
    "text",
    ['I could use `<delegate to="A">`.', "No <delegate> was needed.", "<delegates>2</delegates>"],
)
def test_speaking_of_the_format_delegates_nothing(text):
    reading = read_reply(text)
    assert (reading.delegations, reading.rest, reading.garbled) == ((), text, False)


def test_a_block_that_cannot_be_read_is_noticed():
    assert read_reply('Next:\n<delegate to="A"\nLook.').garbled


def test_a_name_is_matched_loosely_but_never_guessed():
    fields = chart_of({"Lead": None, "Développeur": "Lead", "a": "Lead", "b": "Lead"})
    for namesake in fields["people"][2:]:
        namesake["firstName"] = "Tester"
    reports = Chart(Enterprise.model_validate(fields), str).leader.reports
    written = ("@developpeur", "Développeur (backend)", "tester 2", "a", "Tester", "Lead", "")
    found = [(member := addressee(each, reports)) and member.id for each in written]
    assert found == ["Développeur", "Développeur", "b", "a", None, None, None]
