import base64
import html
import json
import os
import random
import string
import subprocess
from urllib.parse import quote, quote_plus

import pytest

from runeya.core.logs import patterns
from runeya.core.logs.masking import MASK, Masker
from runeya.core.logs.parsed_fields import mask_fields

AWKWARD = 'p@ss "wörd"/<1>&2\\x'
KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nAB==\n-----END KEY-----"


@pytest.fixture(autouse=True, params=["quiet", "busy"])
def traffic(request, monkeypatch):
    monkeypatch.setattr(patterns, "_QUIET_BYTES", {"quiet": 2**60, "busy": -1}[request.param])


@pytest.mark.parametrize(
    "spelling",
    [
        AWKWARD,
        quote(AWKWARD),
        quote(AWKWARD, safe=""),
        quote_plus(AWKWARD),
        json.dumps(AWKWARD)[1:-1],
        json.dumps(AWKWARD, ensure_ascii=False)[1:-1],
        json.dumps(json.dumps(AWKWARD)[1:-1])[1:-1],
        repr(AWKWARD)[1:-1],
    ],
)
def test_a_secret_is_hidden_however_a_program_escapes_it(spelling):
    assert Masker([AWKWARD]).mask_text(f"a {spelling} b") == f"a {MASK} b"


@pytest.mark.parametrize(
    ("secrets", "text", "masked"),
    [
        (["abc"], "abc", "abc"),
        (["pass", "password1"], "password1 pass", "@ @"),
        (["abcdef", "defghi"], "<abcdefghi> abcdefdefghi", "<@> @@"),
        (["abab"], "xabababx", "x@x"),
        (["0000"], "1" + "0" * 1001 + "1", "1@1"),
        (["hunter2"], "\x1b[1ma hun\x1b[31mter2\x1b[0m", "\x1b[1ma @\x1b[0m"),
        (["pass", "password1"], "pass\x1b[0mword1", "@"),
        (["hunter2"], "\x1b]8;;http://h/?t=hunter2\x07link", "\x1b]8;;http://h/?t=@\x07link"),
        (["ab\ncd"], "\x1b[2mab\x1b[0m\n\x1b[2mcd\x1b[0m", "\x1b[2m@\x1b[0m"),
        ([KEY], KEY.replace("\n", "\r\n"), "@"),
        ([KEY], "db | MIIEvQIBADANBgkq", "db | @"),
        (["hunter2\n"], "hunter2.", "@."),
    ],
)
def test_no_part_of_a_secret_is_left_and_nothing_else_is_touched(secrets, text, masked):
    for before in ("", "." * 10_000):
        assert Masker(secrets).mask_text(before + text) == before + masked.replace("@", MASK)


def test_a_secret_that_is_not_utf_8_is_hidden_as_the_service_prints_it():
    secret = b"caf\xe9-key".decode(errors="surrogateescape")
    assert Masker([secret]).mask(b"<caf\xe9-key> caf%E9-key") == b"<********> ********"


def test_masking_a_parsers_text_keeps_the_number_of_lines():
    text = "a ab\ncd b\nab\u2028cd\na\x1b[1mb\ncd\n".encode()
    masked = Masker(["ab\ncd"]).mask_lines(text).decode()
    assert masked == "a @\n@ b\n@\n@\n@\n".replace("@", MASK)


def test_a_parsers_fields_stay_json_when_a_number_or_a_key_is_secret():
    fields = b'{"pin":123456,"hunter2":["x hunter2"],"n":1}\n\n{"a":1}\n'
    first, *rest = mask_fields(fields, Masker(["123456", "hunter2"])).split(b"\n")
    assert json.loads(first) == {"pin": MASK, MASK: [f"x {MASK}"], "n": 1}
    assert rest == [b"", b'{"a":1}', b""]


@pytest.mark.parametrize("secret", ["P@ssw0rd$1", "aB3+xY/9zQ==", AWKWARD, "100% 😀 sure"])
def test_a_secret_is_masked_whichever_of_its_special_characters_are_escaped(secret):
    def in_json(character):
        units = character.encode("utf-16-be").hex(" ", 2).split()
        return "".join(f"\\u{chance.choice([unit, unit.upper()])}" for unit in units)

    chance, masker = random.Random(secret), Masker([secret])
    encoders = [quote_plus, in_json, lambda character: repr(character.encode())[2:-1]]
    for _ in range(200):
        escape = chance.choice(encoders)
        spelled = (escape(c) if not c.isalnum() or not c.isascii() else c for c in secret)
        mixed = "".join(chance.choice(pair) for pair in zip(secret, spelled, strict=True))
        assert masker.mask_text(f"db://app:{mixed}@db 5%") == f"db://app:{MASK}@db 5%"


@pytest.mark.parametrize("secret", ['it\'s a "$ecret" <&>', "pä'ss\tw\\ord", "s3cr3t>>>???~~~"])
def test_a_secret_is_hidden_as_shells_and_html_quote_it(secret):
    script = 'set -x; : "$S"; set +x; printf "%q\\n" "$S"; declare -p S'
    for locale in ("C", "C.UTF-8") if secret.isprintable() else ("C",):
        env = {"S": secret, "LC_ALL": locale, "PATH": os.defpath}
        done = subprocess.run(["bash", "-c", script], env=env, capture_output=True, check=True)
        for line in (done.stderr + done.stdout + html.escape(secret).encode()).splitlines():
            assert line == b"+ set +x" or MASK.encode() in Masker([secret]).mask(line)


def test_an_escaped_secret_is_hidden_wherever_its_clue_also_stands_alone():
    dice, masker = random.Random(1), Masker(["😀😀ab😀"])
    spelled = "😀" + quote(quote("😀")) + "ab" + quote(quote("😀"))
    for _ in range(300):
        before, after = (
            "".join(dice.choices(["ab", "." * 37], k=dice.randrange(40))) for _ in "12"
        )
        assert masker.mask_text(before + spelled + after) == before + MASK + after


def test_base64_is_hidden_at_any_alignment_and_anywhere_in_a_large_chunk():
    dice = random.Random(1)
    for _ in range(50):
        size = dice.randint(8, 50)
        secrets = ["".join(dice.choices(string.printable[:94], k=size)) for _ in range(5)]
        encode = dice.choice([base64.b64encode, base64.urlsafe_b64encode, bytes])
        user, rest = b"u" * dice.randrange(3), b"r" * dice.randrange(3)
        noise = base64.b64encode(dice.randbytes(9000))[: dice.randint(9000, 9100)]
        spelled = encode(user + secrets[0].encode() + rest)
        masked = Masker(secrets).mask(noise + spelled)
        assert masked.startswith(noise) and MASK.encode() in masked
        assert len(masked) - len(noise) - len(MASK) <= 11


@pytest.mark.parametrize(
    "value",
    [
        "postgres://app:Zq8%21vvk2@host/db",
        "redis://:Zq8!vvk2@host",
        "app:Zq8!vvk2@tcp(db:3306)/shop",
        "host=db password='Zq8!vvk2' user=app",
        "Server=db;Pwd=Zq8!vvk2;Database=shop",
        "jdbc:mysql://db/shop?user=app&password=Zq8!vvk2&ssl=true",
        '{"client_secret": "Zq8!vvk2"}',
    ],
)
def test_a_credential_inside_a_secret_is_a_secret_of_its_own(value):
    assert Masker([value]).mask_text("app db Zq8!vvk2 shop") == f"app db {MASK} shop"


def test_a_placeholder_inside_a_secret_is_left_alone():
    urls = ["postgres://app:postgres@db/x", "amqp://a:changeme@mq", "mysql://webshop:webshop@db"]
    assert Masker(urls).mask_text("postgres changeme webshop") == "postgres changeme webshop"
