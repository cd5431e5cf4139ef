import errno
import itertools
import os
import subprocess
import sys

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.state.edits.environments import rename_environment
from runeya.controller.state.edits.services import add_service, set_service
from runeya.core.errors import InvalidState


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def test_seeding_twice_changes_nothing_and_keeps_the_users_files(files):
    files.write(services="[ // mine\n]")
    files.store.seed()
    before = files.snapshot()
    files.store.seed()
    assert files.snapshot() == before
    assert files.file("services").read_text() == "[ // mine\n]"
    for private in (files.path / ".encryption.key", files.file("local")):
        assert private.stat().st_mode & 0o777 == 0o600


def test_the_stack_id_depends_on_no_other_file(files):
    files.write(services="{{{")
    assert files.store.stack_id() == files.store.stack_id()
    files.write(local="{{{")
    with pytest.raises(InvalidState, match=r"local\.private\.json, line 1"):
        files.store.stack_id()


def test_the_signature_follows_the_files(files):
    before = files.store.signature()
    assert files.store.signature() == before
    files.write(services=[])
    assert files.store.signature() != before


def test_an_edit_keeps_a_terse_file_terse_with_its_unknown_keys(files):
    text = '[\r\n  {"name": "a", "command": "x", "mine": 3.10}\r\n]\r\n'
    files.file("services").write_bytes(text.encode())
    files.write(projects="[ ]")
    add_service(files.store, service("b"))
    expected = text.replace("}\r\n", '},\r\n  {"name": "b", "command": "run"}\r\n')
    assert files.file("services").read_bytes() == expected.encode()
    assert files.file("projects").read_text() == "[ ]"


def test_a_linked_file_stays_a_link(files):
    (files.root / "linked.json").write_text("[]")
    files.file("services").symlink_to("../linked.json")
    add_service(files.store, service("a"))
    assert files.file("services").is_symlink() and files.read("services")


def test_an_edit_that_breaks_the_stack_writes_nothing(files):
    files.write(services=[service("a"), service("b", dependsOn=["a"])])
    before = files.snapshot()
    with pytest.raises(InvalidState, match="cycle") as caught:
        set_service(files.store, "a", {"dependsOn": ["b"]})
    assert (caught.value.field, files.snapshot()) == ("dependsOn", before)


def test_concurrent_writers_lose_no_update(files):
    program = (
        "from runeya.controller.state.store.state_store import StateStore\n"
        "from runeya.core.paths import DataDir\n"
        "for _ in range(15):\n"
        "    with StateStore(DataDir.find()).edit('count', validate=False) as draft:\n"
        "        draft.local['count'] = draft.local.get('count', 0) + 1\n"
    )
    writers = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert files.read("local")["count"] == 60


@pytest.mark.parametrize("call", ["fsync", "replace", "unlink"])
def test_a_failure_at_any_write_leaves_the_state_wholly_old_or_wholly_new(files, monkeypatch, call):
    link = {"reference": "old", "activateOn": "old"}
    real = getattr(os, call)
    for nth in itertools.count():
        files.write(
            environments=[{"name": "old"}],
            services=[service("a", environments=[link])],
            local={"activeEnvironment": "old"},
        )
        calls = itertools.count()

        def failing(*arguments, calls=calls, nth=nth):
            if next(calls) >= nth:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, call, failing)
            try:
                rename_environment(files.store, "old", "new")
                break
            except OSError:
                pass
        stack = files.store.load()
        name = stack.environments[0].name
        assert stack.services[0].environments[0].reference == stack.local.active_environment == name
        files.store.seed()
        assert files.read("services")[0]["environments"][0]["reference"] == name
        assert files.read("local")["activeEnvironment"] == name
    assert nth > 0
