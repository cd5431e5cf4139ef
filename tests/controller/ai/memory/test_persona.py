import pytest
from fixtures.state_files import service

from runeya.controller.ai.memory.persona import (
    HEARTBEAT_OK,
    heartbeat_prompt,
    read_prompt,
    save_prompt,
    system_prompt,
)
from runeya.controller.state.models.memory import PromptName
from runeya.core.errors import BadRequest, Conflict, InvalidState

PERSONA = PromptName.PERSONA


def test_the_default_is_copied_on_first_use_and_never_over_an_edit(files):
    path, opened = files.path / "persona.private.md", read_prompt(files.store, PERSONA)
    assert not path.exists()
    assert system_prompt(files.store) == path.read_text().strip() == opened.default.strip()
    assert read_prompt(files.store, PERSONA) == opened
    path.write_text("Be brief.")
    assert system_prompt(files.store) == path.read_text() == "Be brief."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_editors_file_is_read(files, encoding):
    (files.path / "persona.private.md").write_bytes("Sois bref.\r\nÇa va.\r\n".encode(encoding))
    assert system_prompt(files.store) == "Sois bref.\nÇa va."


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_means_the_default_and_stays_empty(files, content):
    (path := files.path / "persona.private.md").write_bytes(content)
    assert system_prompt(files.store) == read_prompt(files.store, PERSONA).default.strip()
    assert path.read_bytes() == content


@pytest.mark.parametrize("content", [b"caf\xe9 au lait", b"with a \0", b"x" * 20_001], ids=len)
def test_an_unusable_file_is_named_and_can_be_replaced(files, content):
    (files.path / "persona.private.md").write_bytes(content)
    with pytest.raises(InvalidState, match=r"persona\.private\.md"):
        system_prompt(files.store)
    save_prompt(files.store, PERSONA, "Fixed.", read_prompt(files.store, PERSONA).revision)
    assert system_prompt(files.store) == "Fixed."


def test_an_edited_heartbeat_still_asks_for_the_token(files):
    (files.path / "heartbeat.private.md").write_text("Look at the queue.")
    prompt = heartbeat_prompt(files.store)
    assert prompt.startswith("Look at the queue.") and HEARTBEAT_OK in prompt


def test_a_save_over_an_unseen_edit_is_a_conflict(files):
    seen = read_prompt(files.store, PERSONA).revision
    (files.path / "persona.private.md").write_text("Theirs.")
    with pytest.raises(Conflict):
        save_prompt(files.store, PERSONA, "Mine.", seen)
    assert system_prompt(files.store) == "Theirs."


def test_a_secret_in_a_prompt_is_neither_shown_nor_replaced_by_its_mask(files):
    files.write(services=[service("db", envSecrets=[{"key": "K", "value": files.seal("hunter2")}])])
    (files.path / "persona.private.md").write_text("********\nLog in with hunter2.")
    shown = system_prompt(files.store)
    assert shown == "********\nLog in with ********."
    with pytest.raises(BadRequest, match="in place of the secret"):
        save_prompt(files.store, PERSONA, f"{shown} Thanks.", None)
    assert save_prompt(files.store, PERSONA, "********\nAsk.", None).text == "********\nAsk."
