import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fixtures.histories import commits, latest_changes, messages, readable_bytes, whole_state
from fixtures.state_files import secret, service

from runeya.controller.state.edits.services import add_service, set_service
from runeya.controller.state.edits.undo import undo
from runeya.controller.state.edits.variables import set_variables
from runeya.controller.state.history import texts
from runeya.controller.state.history.recording import recorded
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir

FIELDS = ["hash", "parentHash", "message", "operations", "stateAfter", "timestamp"]
WRITERS = """
import os, sys
from pathlib import Path
from runeya.controller.state.history import recording
from runeya.controller.state.edits.services import add_service
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir

store = StateStore(DataDir(Path(".runeya")))
store.load()
gate, opener = os.pipe()
for number in range(20):
    if not os.fork():
        os.close(opener)
        os.read(gate, 1)
        add_service(store, {"name": f"w{number}", "command": "run"})
        os._exit(0)
os.close(opener)
sys.exit(any([os.wait()[1] for _ in range(20)]))
"""


def stored_size(files):
    return sum(p.stat().st_size for p in (files.path / "history").rglob("*") if p.is_file())


def test_each_change_is_a_commit_whoever_makes_it(files):
    add_service(files.store, service("db"))
    files.write(services=[service("web"), service("db", command="other")])
    set_service(files.store, "web", {"command": "new"})
    assert messages(files.store) == [
        "Changed the service 'web'.",
        "Edited services.json outside Runeya.",
        "Added the service 'db'.",
        "Began the history.",
    ]
    for path in (files.path / "history" / "commits").iterdir():
        assert list(json.loads(path.read_text())) == FIELDS
    assert [list(each) for each in files.json("history")] == [FIELDS] * 4
    assert not any(p.stat().st_mode & 0o077 for p in (files.path / "history").rglob("*"))
    assert not (files.path / "history").stat().st_mode & 0o077


def test_personal_settings_and_edits_that_change_nothing_make_no_commit(files):
    files.run("env", "set", "A=1", "--personal")
    set_service(files.store, "web", {"command": "run"})
    assert messages(files.store) == ["Began the history."]


def test_a_direct_write_gets_its_own_message(files):
    files.write(projects=[{"name": "by hand"}])
    with files.store.folder.locked(writing=True), recorded(files.store.folder, "Moved."):
        files.store.folder.write({"services.json": b"[]"})
    assert messages(files.store)[:2] == ["Moved.", "Edited projects.json outside Runeya."]


@pytest.mark.parametrize("indent", [2, None])
def test_storage_grows_with_the_change_and_not_with_the_file(files, indent):
    many = [service(f"service-{n}", env={"NUMBER": str(n)}) for n in range(2000)]
    files.write(services=json.dumps(many, indent=indent))
    files.store.seed()
    before = stored_size(files)
    many[3]["command"], many[1900]["command"] = "changed here", "and far away"
    files.write(services=json.dumps(many, indent=indent))
    assert [change[1] for change in latest_changes(files.store)] == ["service-3", "service-1900"]
    assert stored_size(files) - before < 1000


def test_no_text_is_more_than_a_chain_away_from_a_whole_one(files, monkeypatch):
    monkeypatch.setattr(texts, "LONGEST_CHAIN", 3)
    written = []
    for number in range(9):
        written.append(json.dumps([service(f"s{n}") for n in range(30 + number)], indent=2))
        files.write(services=written[-1])
        files.store.seed()
    _, past, _ = whole_state(files.store)
    assert [state["services.json"].decode() for _, state in past[:9]] == written[::-1]
    stored = texts.Texts(files.store.folder, {})
    assert max(len(stored.chain(digest)) for digest in stored.digests()) == 4


@pytest.mark.parametrize(
    "text",
    [
        '[{"name": "dev", "variables": {"T": {"secret": true, "value": "hunter2"',
        json.dumps([{"name": "dev", "variables": {"v": secret("T", "hunter2")}}]),
        json.dumps([{"name": "dev", "variables": {"T": {"secret": "true", "value": "hunter2"}}}]),
        json.dumps([{"name": "dev", "variables": {"T": {"secret": True, "valeu": "hunter2"}}}]),
        json.dumps([{"name": "dev", "envSecrets": {"T": "hunter2"}}]),
        json.dumps([{"name": "dev", "envSecrets": ["T=hunter2"]}]),
    ],
)
def test_a_half_typed_file_or_a_pasted_secret_waits_and_never_shows(files, text):
    files.write(environments=text)
    listed = files.run("history")
    assert "Not in the history until it is fixed" in listed.stderr
    assert messages(files.store) == ["Began the history."]
    undone = files.json("undo")
    assert files.read("environments") == [{"name": "dev"}]
    said = listed.output + json.dumps([undone, files.json("history")])
    assert "hunter2" not in said and b"hunter2" not in readable_bytes(files)
    files.run("undo", undone["previous"], "--force")
    assert files.file("environments").read_text() == text


def test_a_variable_that_is_named_secret_is_no_pasted_one(files):
    files.write(services=[service("web", env={"secret": "yes", "OTHER": "plain"})])
    assert latest_changes(files.store)[1] == ("add", "web", "env.OTHER", None, "plain")


def test_a_value_that_becomes_secret_is_hidden_in_the_past_too(files):
    set_variables(files.store, {"T": "hunter2"})
    plain = commits(files.store)[0].hash
    assert b"hunter2" in readable_bytes(files)
    set_variables(files.store, {"T": "hunter2"}, secret=True)
    assert latest_changes(files.store)[0][3:] == ("******** (plain)", "******** (secret)")
    files.run("env", "unset", "T")
    assert b"hunter2" not in readable_bytes(files)
    assert "hunter2" not in files.run("history").output
    undo(files.store, plain)
    assert "hunter2" in files.file("environments").read_text()


def spoil(pattern, content):
    def damage(history):
        for path in history.glob(pattern):
            path.unlink() if content is None else path.write_bytes(content)

    return damage


@pytest.mark.parametrize(
    ("damage", "warning"),
    [
        (shutil.rmtree, ""),
        (spoil("head.json", None), "goes on from"),
        (spoil("head.json", b'{"hash": "../../x"}'), "goes on from"),
        (spoil("head.json", b"[" * 100_000), "goes on from"),
        (spoil("commits/*", b'{"hash'), "starts over"),
        (spoil("texts/*", b"\0\0\0"), ""),
        (spoil("texts/*", b'{"base":null,"spans":[],"sealed":true}\n\xff'), ""),
        (spoil("texts/*", None), ""),
    ],
)
def test_a_damaged_history_blocks_no_edit_and_takes_the_next_undo(files, damage, warning):
    add_service(files.store, service("db"))
    before = files.read("services")
    damage(files.path / "history")
    assert warning in "".join(add_service(files.store, service("new")).warnings)
    assert files.run("history").exit_code == 0
    undo(files.store)
    assert files.read("services") == before


def test_a_history_that_cannot_be_written_to_blocks_no_edit(files):
    (head := files.path / "history" / "head.json").write_text('{"version": 2}')
    assert "newer Runeya" in add_service(files.store, service("a")).warnings[0]
    assert head.read_text() == '{"version": 2}'
    shutil.rmtree(head.parent)
    head.parent.write_text("in the way")
    assert "not a folder" in add_service(files.store, service("b")).warnings[0]
    files.store.seed()
    assert len(files.read("services")) == 3


def test_a_break_in_the_chain_is_told(files):
    add_service(files.store, service("a"))
    add_service(files.store, service("b"))
    (files.path / "history" / "commits" / f"{commits(files.store)[1].hash}.json").write_text("{}")
    assert "breaks off" in files.run("history").stderr


def test_twenty_writers_lose_no_update_and_leave_one_chain(files):
    subprocess.run([sys.executable, "-c", WRITERS], check=True, timeout=120)
    names = {f"w{number}" for number in range(20)}
    assert {each["name"] for each in files.read("services")} == {"web", *names}
    made = commits(files.store)
    assert len(made) == len(list((files.path / "history" / "commits").iterdir())) == 21
    assert {d.name for commit in made[:-1] for d in commit.operations} == names
    assert all(c.message == f"Added the service '{c.operations[0].name}'." for c in made[:-1])


def test_the_first_format_opens_whole(tmp_path):
    sample = Path(__file__).parents[3] / "fixtures" / "history-1"
    home = shutil.copytree(sample / "state", tmp_path / ".runeya")
    shutil.copytree(sample / "history", home / "history")
    (home / ".encryption.key").write_bytes(bytes(range(32)))
    store = StateStore(DataDir(home))
    now, past, warnings = whole_state(store)
    assert (now, len(past), warnings) == (past[0][1], 6, [])
    assert past[0][0].endswith("Changed the service 's3'.")
    assert b"// by hand" in past[-1][1]["services.json"]
    assert b"hunter2" in past[3][1]["environments.json"]
    assert "hunter2" not in repr(commits(store))
    assert undo(store).message.endswith("Set T in the environment 'dev'.")
