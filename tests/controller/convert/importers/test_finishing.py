import random

import pytest

SECRET = "s3cr3t-Value_99"


def process(command, **env):
    entries = [f"{key}={value}" for key, value in env.items()]
    return "process-compose.yaml", {
        "processes": {"a": {"command": command, "environment": entries}}
    }


@pytest.mark.parametrize(
    ("key", "written", "meant"),
    [
        ("DB_PASSWORD", SECRET, SECRET),
        ("URL", f"postgres://me:{SECRET}@db/x", f"postgres://me:{SECRET}@db/x"),
        ("URL", f"redis://:{SECRET}@db$HOME", f"redis://:{SECRET}@db/home"),
        ("URL", f"http://db/?a=1&api_key={SECRET}", f"http://db/?a=1&api_key={SECRET}"),
        ("API_TOKEN", f"${{API_TOKEN:-{SECRET}}}", SECRET),
        ("OPTIONS", f"$HOME ${{API_TOKEN:-{SECRET}}}", f"/home {SECRET}"),
    ],
)
def test_a_secret_in_a_variable_is_stored_encrypted_and_arrives(repo, key, written, meant):
    services = repo.take(*process("true", **{key: written}))
    assert SECRET not in f"{repo.stored()}{services}{repo.warnings}"
    assert repo.env("a", HOME="/home")[key] == meant


@pytest.mark.parametrize(
    "words",
    [
        f"--password={SECRET}",
        f"--api-key {SECRET}",
        f"amqp://me:{SECRET}@mq",
        f"'amqp://me:{SECRET}@mq'",
        f'"Authorization: Bearer {SECRET}"',
        f"DB_PASS='{SECRET}'",
    ],
)
def test_a_secret_in_a_command_is_stored_encrypted_and_arrives(repo, words):
    repo.take("Procfile", f"a: echo {words}")
    assert SECRET not in str(repo.stored())
    assert repo.printed("a") == words.replace("'", "").replace('"', "") + "\n"


def test_a_short_password_is_a_secret_and_a_switch_or_a_path_is_not(repo):
    env = {
        "DB_PASSWORD": "admin",
        "USE_TOKEN": "true",
        "KEY_FILE": "/etc/keys/a",
        "TOKEN_TTL": "60",
    }
    service = repo.preview(*process("true", **env))["a"]
    assert [secret["key"] for secret in service["envSecrets"]] == ["DB_PASSWORD"]


def test_a_value_that_no_process_could_be_given_is_refused(repo):
    assert "BIG is over the limit of 128 KiB" in repo.refusal(*process("true", BIG="x" * 200_000))


def test_any_text_with_braces_arrives_as_it_was(repo):
    chance = random.Random(6)
    bits = ["{{", "}}", "{", "}", "\\", "port", "A", " ", "'", '"', "$", "é", ".x", "#"]
    texts = ["".join(chance.choices(bits, k=chance.randint(1, 9))) for _ in range(200)]
    env = {f"V{number}": text for number, text in enumerate([*texts, "{{port}}", "\\{{A}}"])}
    app = {"name": "a", "script": "printf", "args": ["%s\\n", *texts[:60], "{{port}}"], "env": env}
    repo.take("pm2.json", {"apps": [app]})
    assert env.items() <= repo.env("a").items()
    assert repo.printed("a").split("\n")[:-1] == app["args"][1:]


def test_a_default_applies_only_while_the_variable_has_no_value(repo):
    repo.write(".env", "FROM_FILE=file\nBLANK=\n")
    env = {"A": "${UNSET:-d}", "B": "${FROM_FILE:-d}", "C": "<${SHELLS:-d}>", "D": "${BLANK:-d}"}
    repo.take(*process("true", **env, E="$E", F="${UNSET:-{x}}"))
    got = repo.env("a", SHELLS="s")
    assert [got[key] for key in "ABCDF"] == ["d", "file", "<s>", "d", "{x}"]
    assert "F is stored with its default for $UNSET" in repo.warnings


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("echo $X ${Y:-two} $$X", "a b two a b"),
        ("echo '$X' \"<'${X}'>\" '$$X'", "a  b <'a  b'> $X"),
        ("echo \"$(echo '${Y:-${X}}')\"", "a  b"),
        ('# it\'s a note\necho "$X"', "a  b"),
        ("[[ -n '$X' ]] && echo '$X'", "a  b"),
    ],
)
def test_a_command_reads_its_variables_when_it_starts_in_any_quotes(repo, command, printed):
    repo.take(*process(command))
    assert repo.printed("a", X="a  b") == f"{printed}\n"
