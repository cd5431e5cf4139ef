import shlex

import pytest
from fixtures.state_files import StateFiles


@pytest.fixture
def files(tmp_path, monkeypatch):
    made = StateFiles(tmp_path, monkeypatch)
    for command in (
        "add review",
        "team add review Quality",
        "person add review Test --last-name Lead --team quality --age 40",
        "person add review Tester --reports-to 'Test Lead' --team Quality --generated",
        "person add review Writer",
    ):
        edit(made, command)
    return made


def edit(files, command, stdin=None):
    done = files.run("enterprise", *shlex.split(command), stdin=stdin)
    assert done.exit_code == 0, done.output


def tree(files):
    lines = files.run("enterprise", "show", "review").stdout.splitlines()[2:]
    return [line.rpartition("id ")[0].rstrip(" ,(") for line in lines if "id " in line]


def test_a_whole_enterprise_is_built_by_names(files):
    assert tree(files) == [
        "Leader  (leader",
        "├─ Test Lead  (team Quality, age 40",
        "│  └─ Tester  (team Quality, generated",
        "└─ Writer",
    ]
    edit(
        files, "person set review 'Test Lead' --age '' --team '' --prompt-file -", "Be\r\nkind\r\n"
    )
    lead = files.json("enterprise", "show", "review")["people"][1]
    assert (lead["age"], lead["teamId"], lead["prompt"]) == (None, None, "Be\nkind")


def test_nobody_is_cut_off_by_a_promotion_or_a_removal(files):
    edit(files, "team set review Quality --name QA")
    edit(files, "team rm review QA")
    edit(files, "person rm review 'Test Lead'")
    assert tree(files) == ["Leader  (leader", "├─ Tester  (generated", "└─ Writer"]
    edit(files, "person set review Writer --leader")
    assert tree(files) == ["Writer  (leader", "└─ Leader", "   └─ Tester  (generated"]
    edit(files, "person add review Editor")
    edit(files, "person rm review Writer")
    assert tree(files) == ["Leader  (leader", "├─ Tester  (generated", "└─ Editor"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("person set review Leader --reports-to Tester", "cycle"),
        ("person set review Tester --reports-to Tester", "cycle"),
        ("person set review Testr --age 20", "Did you mean 'Tester'?"),
        ("person set review Tester --age 15", "at least 16"),
        ("person set review Tester", "nothing to change"),
        ("person add review New --team Sales", "no team named 'Sales'"),
        ("team add review Quality", "already a team"),
        ("rm reveiw", "Did you mean 'review'?"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(files, command, said):
    assert said in str(files.fails("enterprise", *shlex.split(command)))


def test_the_last_person_stays_and_twins_need_an_id(files):
    edit(files, "add solo")
    assert "its leader" in str(files.fails("enterprise", "person", "rm", "solo", "Leader"))
    edit(files, "person add solo Leader")
    assert "Use an id" in str(files.fails("enterprise", "person", "rm", "solo", "Leader"))


def test_the_longest_chain_is_drawn_and_is_the_limit(files):
    people = [{"id": f"p{n}", "parentId": f"p{n - 1}" if n else None} for n in range(500)]
    files.write(settings={"enterprises": [{"name": "review", "leaderId": "p0", "people": people}]})
    assert tree(files)[-1] == f"{'   ' * 498}└─ p499"
    assert "limit of 500" in str(files.fails("enterprise", "person", "add", "review", "Extra"))
