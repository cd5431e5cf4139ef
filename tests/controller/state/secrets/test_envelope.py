import base64
import json
import os
import random
import subprocess
import textwrap
import unicodedata
from contextlib import suppress

import pytest

from runeya.controller.state.secrets import envelope
from runeya.controller.state.secrets.envelope import Envelope
from runeya.core.errors import BadRequest, RuneyaError
from support.programs import require

KEY = bytes(range(32))
NODE = """
const crypto = require("crypto"), [text, password] = process.argv.slice(1), e = JSON.parse(text);
const bytes = (name) => Buffer.from(e[name], "base64"), how = e.key_derivation;
const derive = (salt, count) => crypto.pbkdf2Sync(password, salt, count, 32, how.hash);
const derived = derive(bytes("salt"), how.iterations);
const opener = crypto.createDecipheriv(e.cipher, derived, bytes("iv"));
opener.setAuthTag(bytes("tag"));
const key = Buffer.concat([opener.update(bytes("encrypted_data")), opener.final()]).reverse();
const iv = crypto.randomBytes(16), salt = crypto.randomBytes(32);
const sealer = crypto.createCipheriv(e.cipher, derive(salt, 2000), iv);
const encrypted_data = Buffer.concat([sealer.update(key), sealer.final()]);
const fields = Object.entries({ encrypted_data, iv, salt, tag: sealer.getAuthTag() });
for (const [name, value] of fields) e[name] = value.toString("base64");
how.iterations = 2000;
console.log(JSON.stringify(e));
"""


@pytest.fixture
def text(monkeypatch):
    monkeypatch.setattr(envelope, "ITERATIONS", 1000)
    return Envelope.around(KEY, "pässword").render()


def test_it_has_the_agreed_form_and_node_opens_ours_and_we_open_its():
    key = os.urandom(32)
    ours = Envelope.around(key, "pässword").render()
    fields = json.loads(ours)
    sizes = {
        n: len(base64.b64decode(fields.pop(n))) for n in ("encrypted_data", "iv", "tag", "salt")
    }
    assert sizes == {"encrypted_data": 32, "iv": 16, "tag": 16, "salt": 32}
    derivation = {"algorithm": "pbkdf2", "iterations": 600_000, "hash": "sha512"}
    assert fields == {"version": 1, "cipher": "aes-256-gcm", "key_derivation": derivation}
    theirs = subprocess.check_output([require("node"), "-e", NODE, ours, "pässword"])
    assert Envelope.parse(theirs).open("pässword") == key[::-1]


def test_it_opens_however_it_was_passed_on(text):
    line = json.dumps(json.loads(text), separators=(",", ":"))
    for content in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        "\n".join(textwrap.wrap(line, 30)).encode(),
        textwrap.indent(text, "> ").encode(),
        f"Here it is:\n```json\n{text}\n```\nRegards".encode(),
        text.replace('"', "“").encode(),
        base64.b64encode(text.encode()),
        base64.encodebytes(line.encode()).replace(b"\n", b"\r\n"),
        base64.urlsafe_b64encode(line.encode()).rstrip(b"="),
    ):
        assert Envelope.parse(content).open("pässword") == KEY, content
    assert Envelope.parse(text.encode()).open(unicodedata.normalize("NFD", "pässword")) == KEY


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "Upgrade"),
        ({"cipher": "rot13"}, "damaged: its cipher"),
        ({"iv": None}, "damaged: its iv is missing"),
        ({"tag": "AAAA"}, "damaged: its tag has the wrong length"),
        ({"salt": "é!"}, "damaged: its salt is not base64"),
        ({"key_derivation": []}, "damaged: its key_derivation.algorithm"),
        (
            {"key_derivation": {"algorithm": "pbkdf2", "hash": "sha512", "iterations": 2**40}},
            "iter",
        ),
    ],
)
def test_damage_is_told_before_any_password_is_tried(text, change, words):
    with pytest.raises(BadRequest, match=words):
        Envelope.parse(json.dumps(json.loads(text) | change).encode())


def test_no_mangled_envelope_gives_another_key_or_a_traceback(text):
    chance = random.Random(7)
    for _ in range(300):
        content, at = bytearray(text.encode()), chance.randrange(len(text))
        content[at : at + chance.choice((0, 1, 9, 999))] = chance.randbytes(chance.randrange(3))
        with suppress(RuneyaError):
            assert Envelope.parse(bytes(content)).open("pässword") == KEY
