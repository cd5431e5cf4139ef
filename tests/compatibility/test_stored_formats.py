"""Samples of stored formats, as the release that introduced each one wrote them."""

import hashlib
import json
import shutil
from pathlib import Path

from runeya.controller.ai.conversations.store import ConversationStore
from runeya.controller.state.notifications.pairing import PairedChat, read_pairings
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from runeya.core.traces.store import SpanStore
from support.spans import ROOMY, span

FIXTURES = Path(__file__).parents[1] / "fixtures"


def copy_of(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / ".runeya")


def test_the_first_traces_open_whole_and_take_more(tmp_path):
    store = SpanStore(copy_of("traces-1", tmp_path))
    rows, cursor = store.after(0)
    assert [row._replace(detail="") for row in rows] == [
        span(1, 1, took=900, detail=""),
        span(1, 2, 1, "api", at=5, failed=True, message="refused", detail=""),
        span(2, 1, at=2000, detail=""),
    ]
    assert json.loads(rows[0].detail)["attributes"] == {"url.path": "/café"}
    assert [(each.spans, each.failed) for each in store.traces(9, ["api-id"])] == [(2, True)]
    assert store.cursor_of("big") == 42
    store.add([span(2, 2, 1)], ROOMY)
    assert store.after(cursor)[0] == [span(2, 2, 1)]


def test_the_first_attachments_open_whole(tmp_path):
    store = ConversationStore(StateStore(DataDir(copy_of("attachments-1", tmp_path))), str)
    text, image = store.read("Two files").transcript.messages[0].attachments
    assert (text.name, text.media_type, text.size) == ("notes.txt", "text/plain", 6)
    assert (image.name, image.media_type, image.size) == ("shot.png", "image/png", 74)
    assert store.content(text) == "café\n".encode()
    assert hashlib.sha256(store.content(image)).hexdigest() == image.id


def test_the_first_telegram_pairing_opens_whole(tmp_path, monkeypatch):
    pairing = read_pairings(StateStore(DataDir(copy_of("telegram-1", tmp_path))))["telegram"]
    assert (pairing.bot, pairing.problem) == ("123", "No answer.")
    assert pairing.chats == [PairedChat(-5, 7, "Ops", owed=1, asked=["q1"])]
    assert (pairing.offset, pairing.offset_at) == (901, 1_800_000_000.5)
    monkeypatch.setattr("time.time", lambda: 1_800_000_001)
    assert pairing.redeem("ABCD-EFGH-JKMN", PairedChat(9, 9, "New"))
