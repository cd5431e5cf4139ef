"""Files attached to a message: what is refused, and what becomes of the rest."""

import base64
import hashlib
import json
import os

import pytest

from runeya.controller.ai.conversations.attachments import read_upload
from runeya.controller.state.backups.creation import create_backup
from runeya.controller.state.backups.reading import Archive
from runeya.controller.state.backups.restore import restore
from runeya.controller.state.secrets.cipher import unseal
from runeya.controller.state.secrets.rotation import rotate_key
from runeya.core.errors import BadRequest
from runeya.core.protocol.conversation import Tool, Turn, Upload
from support.images import png

SECRET = "tok-4f9a1c77e2"


def upload(name, content):
    return Upload(name, base64.b64encode(content).decode())


async def send(rig, key, *uploads, **options):
    request = rig.request(inherit=rig.ai.env | {"API_TOKEN": SECRET}, **options)
    await rig.conversations.send(key, Turn(**vars(request), attachments=uploads))
    return await rig.conversations.finished(key)


def media(rig):
    return {path.name: path.read_text() for path in rig.store.data.path.glob("media/*")}


async def contents(rig, key):
    ids = [a.id for m in (await rig.conversations.read(key)).messages for a in m.attachments]
    return [base64.b64decode((await rig.conversations.attachment(key, i)).data) for i in ids]


async def test_content_is_masked_stored_once_and_follows_keys_backups_and_deletion(controller, ai):
    masked = "café with ********\n".encode()
    log = upload(f"{SECRET}.log", f"café with {SECRET}\n".encode("utf-16"))
    async with controller() as rig:
        first, second, store = await rig.new(), await rig.new(), rig.store
        found = await send(rig, first, log, upload("shot.png", png()))
        assert SECRET not in ai.calls[0].stdin + found.dumps()
        await send(rig, second, log)
        assert masked.decode() in ai.calls[1].stdin
        before, old = media(rig), store.keyring().current
        assert {unseal(old, each) for each in before.values()} == {masked, png()}
        assert len(before) == 2 and hashlib.sha256(masked).hexdigest() not in before
        backup = create_backup(store, "manual")

        rotate_key(store)
        new = store.keyring().current
        assert {unseal(new, each) for each in media(rig).values()} == {masked, png()}
        assert len(media(rig)) == 2 and before.keys().isdisjoint(media(rig))
        assert await contents(rig, first) == [masked, png()]

        await rig.conversations.delete(first)
        assert len(media(rig)) == 1 and await contents(rig, second) == [masked]
        await rig.conversations.delete(second)
        assert not media(rig)

        with backup.open("rb") as file:
            restore(store, Archive(file, str(backup)))
        assert await contents(rig, first) == [masked, png()]
        await send(rig, second, log)
        assert len(media(rig)) == 2
        await rig.conversations.delete(first)
        assert len(media(rig)) == 1


async def test_another_tool_is_given_the_files_again_and_told_of_a_lost_one(controller, ai):
    async with controller() as rig:
        await send(rig, key := await rig.new(), upload("a.txt", b"first words"), tool=Tool.CLAUDE)
        await rig.turn(key, "Go on")
        await rig.turn(key, "And you?", tool=Tool.CODEX)
        assert ["first words" in call.stdin for call in ai.calls] == [True, False, True]
        next(rig.store.data.path.glob("media/*")).write_text("damaged")
        found = await rig.turn(key, "Again", tool=Tool.CLAUDE)
        assert "'a.txt' is missing or damaged" in found.messages[-2].text


async def test_a_refused_file_is_neither_sent_nor_stored(controller, ai):
    async with controller() as rig:
        key, root = await rig.new(), rig.store.data.root
        (root / "api").mkdir()
        (root / "api/.env.local").write_text("A=one\nB=two\n")
        (root / "listed").write_text("C=three\n")
        service = {"name": "web", "command": "true", "envFiles": ["listed"]}
        (root / ".runeya/services.json").write_text(json.dumps([service]))
        secret = rig.store.keyring().current
        for why, *uploads in [
            ("larger than 5 MB", upload("a.png", png() + bytes(5_000_000))),
            ("500 kB of text", *[upload("a", b"x" * 300_000)] * 2),
            ("10 files", *[upload("a", b"x")] * 11),
            ("neither Unicode", upload("a.png", b"PK\x03\x04\x00\x00")),
            ("neither Unicode", upload("a.txt", b"%PDF-1.4\n")),
            ("is empty", upload("a", b"")),
            ("not in base64", Upload("a", "é")),
            ("has the name", upload("prod.ENV", b"D=four")),
            ("holds an encryption key", upload("notes", secret)),
            ("holds an encryption key", upload("a.png", png() + base64.b64encode(secret))),
            ("holds an encryption key", upload("a", f"key {secret.hex()}".encode("utf-16"))),
            ("copy of .env.local", upload("notes", "A=one\r\nB=two\r\nE=5".encode("utf-16"))),
            ("copy of listed", upload("fine", b"words"), upload("notes", b"C=three")),
        ]:
            with pytest.raises(BadRequest, match=why):
                await send(rig, key, *uploads)
        for number, target in enumerate(["api/.env.local", ".runeya/.encryption.key"]):
            (link := root / f"link{number}.txt").symlink_to(target)
            with pytest.raises(BadRequest, match="never sent"):
                read_upload(rig.store, link)
            os.link(root / target, hard := root / f"hard{number}.txt")
            with pytest.raises(BadRequest, match="never sent"):
                await send(rig, key, read_upload(rig.store, hard))
        assert not (ai.calls or media(rig) or (await rig.conversations.read(key)).messages)
        quoting = upload("out.log", b"starting\nC=three\nready\n")
        assert (await send(rig, key, quoting)).conversation.status == "done"
