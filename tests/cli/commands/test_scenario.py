import json

import pytest
from fixtures.state_files import StateFiles, service

TRIAGE = {
    "name": "triage",
    "x-owner": "platform",
    "nodes": [
        {"id": "fix", "label": "Fix", "aiCli": "codex", "x-note": None},
        {"id": "ask", "type": "ask_user", "prompt": "Go\non?"},
        {"id": "look", "label": "Look", "effort": "high"},
    ],
    "edges": [
        {"id": "1", "source": "look", "target": "ask"},
        {"id": "2", "source": "ask", "target": "fix", "description": "yes"},
        {"id": "3", "source": "ask", "target": "ask", "description": "later"},
    ],
}
BROKEN = {"name": "broken", "nodes": [{"id": "a", "effort": "max"}]}


@pytest.fixture
def files(tmp_path, monkeypatch):
    made = StateFiles(tmp_path, monkeypatch)
    made.write(settings={"scenarios": [TRIAGE]})
    return made


def stored(files):
    return files.read("settings")["scenarios"]


def test_show_draws_the_graph_from_its_start(files):
    assert files.run("scenario", "show", "triage").stdout.splitlines()[2:] == [
        " 1. Look  (claude-code, high effort, start)",
        "    └─ → 2. ask",
        " 2. ask  (asks you)",
        "    Go on?",
        "    ├─ yes → 3. Fix",
        "    └─ later → 2. ask",
        " 3. Fix  (codex, end)",
    ]


def test_what_is_shown_can_be_set_back_and_the_file_is_untouched(files):
    before = files.file("settings").read_bytes()
    shown = files.json("scenario", "show", "triage")
    assert shown["nodes"][0]["effort"] == "normal"
    files.run("scenario", "set", "triage", "-", stdin=json.dumps(shown))
    assert files.file("settings").read_bytes() == before


def test_a_rename_keeps_the_id_that_the_rest_of_the_product_knows(files):
    known = files.store.load().settings.scenarios[0].id
    files.run("scenario", "set", known, "--name", "fix")
    assert stored(files) == [{"id": known, **TRIAGE, "name": "fix"}]
    files.run("scenario", "add", "triage", "-", stdin=json.dumps(stored(files)[0]))
    assert len({each["id"] for each in files.json("scenario", "list")}) == 2


def test_unknown_keys_outlive_a_replacement_unless_given_as_null(files):
    files.run("scenario", "set", "triage", "-", stdin='{"nodes": [{"id": "fix"},],} // short')
    kept = {"name": "triage", "x-owner": "platform", "nodes": [{"id": "fix", "x-note": None}]}
    assert stored(files) == [kept]
    files.run("scenario", "set", "triage", "-", stdin='{"x-owner": null}')
    assert stored(files) == [{"name": "triage"}]


def test_an_invalid_one_is_listed_hides_no_other_and_can_be_fixed_or_removed(files):
    files.write(settings={"scenarios": [7, BROKEN, {}, TRIAGE]}, services="[{")
    listed = files.json("scenario", "list")
    assert [each["name"] for each in listed] == ["#1", "broken", "#3", "triage"]
    assert "nodes[0].effort" in listed[1]["problem"]
    assert listed[3]["problem"] is None
    assert "nodes[0].effort" in files.run("scenario", "list").stderr
    assert "nodes[0].effort" in files.fails("scenario", "show", "broken").message
    files.run("scenario", "set", "broken", "-", stdin='{"nodes": [{"id": "a"}]}')
    files.run("scenario", "rm", "#1")
    assert stored(files) == [{"name": "broken", "nodes": [{"id": "a"}]}, {}, TRIAGE]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("triage", "{}", "is taken"),
        (" ", "{}", "name is missing"),
        ("new", "[]", "one JSON object"),
        ("new", '{"scenarios": []}', "a list of scenarios"),
        ("new", '{"nodes": ', "line 1"),
        ("new", json.dumps({"nodes": [{"id": n} for n in range(51)]}), "limit of 50"),
        ("new", json.dumps({"edges": TRIAGE["edges"]}), "'look', which does not exist"),
        ("new", '{"groups": [{"id": "g", "width": 99}]}', "at least 100"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(files, name, text, said):
    assert said in files.fails("scenario", "add", name, "-", stdin=text).message


def test_a_secret_is_shown_masked_and_the_mask_is_never_stored(files):
    secrets = [{"key": "TOKEN", "value": files.seal("hunter2")}]
    leaky = {"name": "s", "nodes": [{"id": "a", "prompt": "Log in with hunter2"}]}
    files.write(services=[service("web", envSecrets=secrets)], settings={"scenarios": [leaky]})
    assert "Log in with ********" in files.run("scenario", "show", "s").stdout
    shown = files.json("scenario", "show", "s")
    shown["nodes"].insert(0, {"id": "first"})
    files.run("scenario", "set", "s", "-", stdin=json.dumps(shown))
    assert stored(files)[0]["nodes"] == [{"id": "first"}, *leaky["nodes"]]
    shown["nodes"][1]["prompt"] += " now"
    for command in (("set", "s"), ("add", "copy")):
        error = files.fails("scenario", *command, "-", stdin=json.dumps(shown))
        assert error.field == "nodes[1].prompt"
