import json
import os
import shutil
from pathlib import Path

import pytest

from runeya.controller.ai.conversations.export import json_lines
from runeya.controller.ai.conversations.live import new_message
from runeya.controller.ai.conversations.store import ConversationStore
from runeya.controller.state.secrets.cipher import encrypt
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import BadRequest, InvalidState, NotFound, RuneyaError
from runeya.core.paths import DataDir
from runeya.core.protocol.conversation import ConversationRow, MessageType, RunStatus
from support.faults import prove_all_or_nothing

FIXTURES = Path(__file__).parents[3] / "fixtures"
NAME = "conversations.private.json"


def store_in(folder, mask=str):
    return ConversationStore(StateStore(DataDir(folder)), mask)


def add(store, key, text="Hi", **fields):
    return store.create(ConversationRow(key, **fields), [new_message(MessageType.USER, text)])


def test_the_first_format_opens_whole_and_exports(tmp_path):
    folder = shutil.copytree(FIXTURES / "conversations-1", tmp_path / ".runeya")
    stored = store_in(folder).read("Why is web down?")
    row, messages = stored.transcript.conversation, stored.transcript.messages
    assert (row.status, row.tool, row.model, row.effort) == ("waiting", "codex", "m", "high")
    assert (row.progress.path, row.context_usage.context_window) == (("n",), 1000)
    assert (stored.session.id, stored.session.heard) == ("thread", "m0")
    assert [message.type for message in messages] == list(MessageType)
    assert (messages[2].action.name, messages[2].speaker.label) == ("shell", "Diagnose")
    assert (messages[4].covers, messages[5].choices[0].label) == ("m1", "Yes")
    unnamed = store_in(folder).find("unnamed")
    assert (unnamed.title, unnamed.neutral_title) == ("triage: The user text", "triage")
    lines = [json.loads(line) for line in json_lines(stored.transcript)]
    assert [line["parentUuid"] for line in lines] == [None, *(m.uuid for m in messages[:-1])]
    assert lines[0] == {
        "type": "user",
        "message": {"role": "user", "content": "The user text"},
        "uuid": "m0",
        "parentUuid": None,
        "timestamp": "2025-03-01T10:00:00.000Z",
        "provider": "codex",
    }


def test_what_cannot_be_read_is_kept_and_hides_nothing_else(tmp_path):
    store, path = store_in(tmp_path), tmp_path / NAME
    add(store, "good", "a Needle here")
    key = (tmp_path / ".encryption.key").read_bytes()
    foreign = [{"role": "user", "content": [{"text": "Old needle"}], "extra": 1}, 7]
    odd = [
        7,
        {"id": "torn", "encryptedMessages": "zz"},
        {"id": "locked", "title": "needle", "encryptedMessages": encrypt(os.urandom(32), "[]")},
        {"id": "newer", "version": 2, "encryptedMessages": encrypt(key, "[]")},
        {"id": "no-array", "encryptedMessages": encrypt(key, "{")},
    ]
    other = {"id": "other", "note": "mine", "encryptedMessages": encrypt(key, json.dumps(foreign))}
    path.write_text(json.dumps([*odd, other, *json.loads(path.read_text())]))

    assert {row.id for row in store.rows() if not row.problem} == {"good", "other"}
    assert {row.id for row in store.rows("NEEDLE")} == {"good", "other", "locked"}
    for name in ("torn", "locked", "newer", "no-array"):
        with pytest.raises(RuneyaError, match="can't be read"):
            store.save(ConversationRow(name), None, [])
    store.save(store.find("other"), None, [new_message(MessageType.USER, "New")])
    entries = json.loads(path.read_text())
    assert entries[:5] == odd and entries[5]["note"] == "mine"
    opened = StateStore(DataDir(tmp_path)).keyring().open(entries[5]["encryptedMessages"])
    assert json.loads(opened)[:2] == foreign
    store.delete("damaged-1")
    assert store.amend("locked", "No key needed").title == "No key needed"
    assert len(store.rows()) == 6

    path.write_text("[{")
    with pytest.raises(InvalidState, match=NAME):
        add(store, "lost")
    assert path.read_text() == "[{"


def test_naming_archiving_and_masking_what_became_a_secret_later(tmp_path):
    store = store_in(tmp_path)
    add(store, "abc1", "it is hunter2", title="On\nhunter2", status=RunStatus.RUNNING)
    add(store, "abc2")
    for reference, kind in [("abc", BadRequest), ("b", NotFound), ("", NotFound)]:
        with pytest.raises(kind):
            store.find(reference)
    for title in (" ", "x" * 201):
        with pytest.raises(BadRequest):
            store.amend("abc1", title)
    store.amend("abc2", archived=True)
    assert [row.id for row in store.rows(archived=False)] == ["abc1"]
    later = store_in(tmp_path, lambda text: text.replace("hunter2", "***"))
    found = later.read("abc1").transcript
    assert (found.conversation.title, found.messages[0].text) == ("On ***", "it is ***")
    assert found.conversation.status == "interrupted" and not later.rows("hunter2")


def test_no_id_makes_deleting_reach_outside_the_workspaces(tmp_path):
    store = store_in(tmp_path / ".runeya")
    (kept := tmp_path / ".runeya/enterprise-runs/kept").mkdir(parents=True)
    for key in ("..", ".", "kept/"):
        add(store, key)
        store.delete(key)
    assert kept.is_dir() and not store.rows()


def test_a_conversation_and_its_workspace_go_together(tmp_path):
    folder = tmp_path / ".runeya"

    def prepare():
        shutil.rmtree(folder, ignore_errors=True)
        add(store_in(folder), "run")
        (folder / "enterprise-runs/run").mkdir(parents=True)

    def observe():
        workspace = StateStore(DataDir(folder)).folder.current("enterprise-runs/run")
        return len(store_in(folder).rows()), bool(workspace and workspace.exists())

    prove_all_or_nothing(prepare, lambda: store_in(folder).delete("run"), observe)
    prepare()
    store_in(folder).delete("run")
    assert observe() == (0, False)
