import os
import shutil
import sys
import time

import pytest
from fixtures.state_files import StateFiles

from runeya.cli.commands.recall import searching
from runeya.controller.ai.conversations.live import new_message
from runeya.controller.ai.conversations.store import ConversationStore
from runeya.controller.ai.memory.facts import Facts
from runeya.controller.ai.recall.model import chosen_encoder
from runeya.controller.ai.scenarios.operations import suggest_title
from runeya.controller.state.retention.pruning import prune, read_retention
from runeya.controller.state.secrets.cipher import unseal
from runeya.core.protocol.conversation import ConversationRow, MessageType, TitleRequest
from support.ai_stand_in import StandIn
from support.ai_stand_in_rig import ai_rig
from support.model_hub import model_hub
from support.programs import require_model

SAID = {
    "pg": "postgres would not start",
    "css": "The button's colour is wrong in dark mode",
    "mail": "No signup mails arrive",
}
ASKED = "database refused connections"


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.store.seed()
    for key, text in SAID.items():
        add(files, key, text)
    files.run("recall", "use", str(require_model()))
    return files


@pytest.fixture
def embedded(files, monkeypatch):
    """The texts that the real model is given from now on."""
    encoder, texts = chosen_encoder(), []
    embed = encoder.embed
    monkeypatch.setattr(encoder, "embed", lambda text: texts.append(text) or embed(text))
    return texts


def add(files, key, text):
    said = [new_message(MessageType.USER, text)]
    ConversationStore(files.store, str).create(ConversationRow(key), said)


def found(files, query=ASKED):
    return [row["id"] for row in files.json("conversation", "search", query)]


def cached(files):
    return sorted(files.path.glob("run/cache/*/*"))


def test_conversations_and_facts_are_found_by_meaning_and_exact_text_comes_first(files):
    [row] = files.json("conversation", "search", ASKED)
    assert (row["id"], row["match"]) == ("pg", SAID["pg"])
    assert found(files, "banana bread recipe") == []
    add(files, "exact", f"{'Lunch is at noon. ' * 300}{ASKED} \ud83d")
    assert found(files) == ["exact", "pg"]
    for text in SAID.values():
        files.run("memory", "add", text)
    assert [fact.content for fact in Facts(files.store).recall(ASKED, 5)[0]] == [SAID["pg"]]
    files.run("recall", "off")
    assert found(files) == ["exact"] and files.json("memory", "search", ASKED) == []


def test_a_text_is_embedded_once_and_kept_encrypted_until_it_expires(files, embedded):
    assert found(files) == found(files) == ["pg"]
    assert sorted(embedded) == sorted([*SAID.values(), ASKED, ASKED])
    key, vector = files.store.keyring().current, chosen_encoder().embed(SAID["pg"])
    plain = [unseal(key, path.read_text()) for path in cached(files)]
    assert sum(vector.astype("<f2").tobytes() in each for each in plain) == 1

    damaged, old, _ = cached(files)
    damaged.write_bytes(b"\xff")
    os.utime(old, (0, time.time() - 7.1 * 86400))
    embedded.clear()
    assert found(files) == ["pg"] and len(embedded) == 3
    for days, left in ((6.9, 3), (7.1, 0)):
        prune(files.store, read_retention(files.store), time.time() + days * 86400)
        assert len(list(files.path.glob("run/cache/*"))) == left


def test_vectors_go_with_their_text_their_key_and_a_restore(files):
    files.run("backup", "create")
    fact = files.json("memory", "add", "redis is slow")["fact"]["id"]
    files.run("memory", "add", "mail is off")
    found(files), files.run("memory", "search", "cache")
    assert len(cached(files)) == 4
    files.run("conversation", "rm", "css"), files.run("memory", "rm", fact)
    assert len(cached(files)) == 2
    [archive] = files.path.glob("backups/*.tar.gz")
    restore = ("backup", "restore", str(archive))
    for command in (("key", "rotate"), ("recall", "clear-cache"), restore):
        assert files.run(*command).exit_code == 0
        assert cached(files) == [] and found(files) == ["pg"] and cached(files)


def test_a_conversation_deleted_during_a_search_leaves_no_vector(files):
    store = ConversationStore(files.store, str)
    store.rows(ASKED, check=lambda: "pg" in store.ids() and store.delete("pg"))
    assert len(cached(files)) == 2


def test_a_model_that_cannot_be_used_is_named_and_words_still_work(files, tmp_path, monkeypatch):
    folder = tmp_path / "own"
    assert "holds no sentence model" in files.fails("recall", "use", str(folder)).message
    shutil.copytree(require_model(), folder)
    files.run("recall", "use", str(folder))
    (folder / "onnx/model_quantized.onnx").write_text("version https://git-lfs")
    assert "can't be used" in files.fails("recall", "use", str(folder)).message
    shutil.rmtree(folder)
    search = files.run("conversation", "search", "postgres")
    assert "words alone" in search.stderr and SAID["pg"] in search.stdout

    files.run("recall", "use", str(require_model()))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "'semantic' extra" in files.json("recall")["problem"]
    assert "'semantic' extra" in files.fails("recall", "download").message
    assert (found(files), found(files, "postgres")) == ([], ["pg"])


def test_only_the_command_downloads_and_it_shows_its_progress(checkout):
    with model_hub() as hub:
        checkout.env |= hub.env
        assert "has no model" in checkout.run("recall", "download", "a/b", code=2).stderr
        assert "ONNX" in checkout.run("recall", "download", "no/onnx", code=2).stderr
        done = checkout.run("recall", "download")
        assert "100%" in done.stderr and "with Xenova/all-MiniLM-L6-v2" in done.stdout
        assert all("/resolve/" in path for path in hub.requests)
        hub.requests.clear()
        checkout.services()
        checkout.run("memory", "add", SAID["pg"])
        assert SAID["pg"] in checkout.run("memory", "search", ASKED).stdout
        assert hub.requests == []


async def test_a_title_is_cached_by_content_and_model_and_an_answer_never(tmp_path):
    ai = StandIn(tmp_path / "ai")
    ai.on("Reply with a title", "Quokka trouble")
    async with ai_rig(tmp_path, ai) as rig:
        for model, calls in ((None, 1), (None, 1), ("haiku", 2)):
            request = TitleRequest(model=model, inherit=ai.env, text="Look.")
            assert await suggest_title(rig.conversations, request) == "Quokka trouble"
            assert len(ai.calls) == calls
        for key in (await rig.new(), await rig.new()):
            await rig.turn(key, "Is it up?")
        assert len(ai.calls) == 4
        await rig.conversations.entitle(key, rig.request())
        await rig.conversations.amend(key, "Mine")
        assert (await rig.conversations.entitle(key, rig.request())).title == "Quokka trouble"
        assert len(ai.calls) == 5
        await rig.conversations.entitle(key, rig.request())  # for another than the one it has
        assert len(ai.calls) == 6
        await rig.conversations.delete(key)
    left = [path.read_bytes() for path in tmp_path.glob(".runeya/run/cache/*/*")]
    assert len(left) == 2 and not any(b"Quokka" in each for each in left)


def test_a_terminal_is_told_that_the_search_is_under_way(files, monkeypatch, capsys):
    assert files.run("conversation", "search", ASKED).stderr == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with searching():
        assert "Searching by meaning" in capsys.readouterr().err
    assert capsys.readouterr() == ("", "\r\x1b[1A\x1b[J")
