import pytest
from fixtures.histories import commits, messages, restorer, whole_state
from fixtures.state_files import service

from runeya.controller.state.edits.services import add_service
from runeya.controller.state.edits.undo import undo
from runeya.controller.state.edits.variables import set_variables
from runeya.controller.state.secrets.cipher import ciphertexts_in, decrypt
from runeya.controller.state.secrets.rotation import rotate_key
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import Conflict
from runeya.core.paths import DataDir
from support.faults import prove_all_or_nothing, prove_on_a_full_disk


def names(files):
    return "".join(each["name"] for each in files.read("services")[1:])


def add(files, letters):
    for name in letters:
        add_service(files.store, service(name))


def test_each_undo_goes_one_further_back_and_loses_nothing(files):
    add(files, "abc")
    redo = files.json("undo")["previous"]
    assert names(files) == "ab"
    add(files, "d")
    for expected in ("ab", "a", ""):
        files.run("undo")
        assert names(files) == expected
    assert "no earlier change" in files.fails("undo").message
    files.run("undo", redo[:6].upper())
    assert names(files) == "abc"
    files.run("undo")
    assert names(files) == ""
    assert len(messages(files.store)) == 11


def test_the_text_comes_back_to_the_byte(files):
    text = '// mine\r\n[ {"name":"web",  "command":"x",}, ]\r\n'.encode("utf-16")
    files.file("services").write_bytes(text)
    add(files, "a")
    undo(files.store)
    assert files.file("services").read_bytes() == text


def test_a_deleted_file_comes_back(files):
    files.file("services").unlink()
    undo(files.store)
    assert files.read("services") == [service("web")]


def test_a_dry_run_tells_what_the_real_one_does(files):
    add(files, "a")
    before = files.snapshot()
    told = files.json("undo", "--dry-run")
    assert files.snapshot() == before and told["hash"] is None
    assert files.json("undo")["operations"] == told["operations"] != []


def test_a_preview_that_is_out_of_date_is_refused(files):
    add(files, "a")
    seen = undo(files.store, dry_run=True).revision
    add(files, "b")
    with pytest.raises(Conflict):
        undo(files.store, expected=seen)
    assert names(files) == "ab"


def test_an_invalid_result_is_refused(files):
    files.write(services=[service("web", dependsOn=["nobody"])])
    files.store.seed()
    files.write(services=[service("web")])
    assert "nobody" in files.fails("undo").message
    assert "Still to fix" in files.run("undo", "--force").stderr


def test_a_broken_text_that_cannot_be_kept_is_not_overwritten(files):
    set_variables(files.store, {"T": "hunter2"}, secret=True)
    files.lose_key()
    files.write(services="[ hours of work")
    assert "can't be kept" in files.fails("undo").message
    files.run("undo", "--force")
    assert files.read("services") == [service("web")]


@pytest.mark.parametrize("name", ["", "ab", "zzzzzz", "../../head"])
def test_a_hash_that_names_nothing_is_bad_usage(files, name):
    assert files.fails("undo", name).exit_code == files.fails("history", name).exit_code == 2


def test_going_to_where_one_is_makes_no_commit(files):
    assert "already" in files.run("undo", commits(files.store)[0].hash).stdout
    assert len(messages(files.store)) == 1


def test_an_undo_passes_over_a_rotation_and_writes_under_the_new_key(files):
    for value in ("old secret", "new secret"):
        set_variables(files.store, {"T": value}, secret=True)
    rotate_key(files.store)
    undo(files.store)
    (stored,) = ciphertexts_in(files.file("environments").read_bytes())
    assert decrypt((files.path / ".encryption.key").read_bytes(), stored) == "old secret"
    undo(files.store)
    assert files.read("environments") == [{"name": "dev"}]


def edit(store):
    with store.edit("Edited.", validate=False) as draft:
        draft.services.append(service("new"))


@pytest.mark.parametrize("operate", [edit, undo])
def test_the_files_and_their_commit_agree_whatever_fails(files, tmp_path, operate):
    add(files, "a")
    store = StateStore(DataDir(tmp_path / "disk" / ".runeya"))
    steps = (
        restorer(files.path, store.data.path),
        lambda: operate(store),
        lambda: whole_state(store),
    )
    prove_all_or_nothing(*steps, store.folder.finish_interrupted_write)
    prove_on_a_full_disk(store.data.root, *steps, store.folder.finish_interrupted_write)


def test_only_one_change_is_taken_back_or_the_conflict_is_named(files):
    def change(*arguments):
        files.run("service", *arguments)
        return files.json("history")[0]["hash"]

    path = files.file("services")
    path.write_text(
        '[\n  {"name": "web", "command": "a"}, // mine\n  {"name": "db", "command": "b"}\n]'
    )
    start = path.read_text()
    variable = change("set", "web", "env.A=1")
    first = change("set", "db", "command=c")
    added = change("add", "api", "run")
    change("set", "web", "env.B=2")
    second = change("set", "db", "command=d")
    with pytest.raises(Conflict, match=r"services\.json, db, command has changed again"):
        undo(files.store, first, only=True)
    for commit in (variable, added, second, first):
        files.run("undo", "--only", commit)
    expected = start.replace('"a"}', '"a", "env": {"B": "2"}}')
    assert path.read_text() == expected
    removed = change("rm", "web")
    change("set", "db", "command=e")
    files.run("undo", "--only", removed)
    assert path.read_text() == expected.replace('"b"', '"e"')
