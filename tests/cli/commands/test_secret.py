import json
import shlex

import pytest
from fixtures.state_files import StateFiles, secret, service

from runeya.core.process.environment import secrets_of

PLAIN = {"v": secret("T", "hunter2")}
LINK = {"reference": "dev", "activateOn": "dev", "overrides": PLAIN}


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(services=[service("my app")], environments=[{"name": "dev"}])
    return files


def test_stdin_loses_one_final_newline_and_nothing_else(files):
    files.run("secret", "set", "my app", "T", stdin=" a\nb\n\n")
    assert files.plan()["my app"].spec.env == {"T": " a\nb\n"}
    files.run("secret", "rm", "my app", "T")
    assert files.read("services") == [service("my app")]


@pytest.mark.parametrize("words", ["T hunter2", "T=hunter2", "T --hunter2"])
def test_a_value_in_argv_is_refused_and_not_repeated(files, words):
    assert "hunter2" not in str(files.fails("secret", "set", "my app", *words.split()))


@pytest.mark.parametrize("value", [b"", b"a\0bcd", b"\xff\xfe\xfd\xfc", b"x" * 2**18], ids=range(4))
def test_a_value_that_no_process_could_get_is_refused(files, value):
    assert files.fails("secret", "set", "my app", "T", stdin=value).field == "value"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("environments", [{"name": "dev", "variables": PLAIN}]),
        ("services", [service("my app", envSecrets=[{"key": "T", "value": "hunter2"}])]),
        ("services", [service("my app", environments=[LINK])]),
        ("local", {"overrides": {"variables": [PLAIN["v"] | {"service": "my app"}]}}),
    ],
)
def test_the_command_offered_for_a_plain_secret_fixes_it_and_leaves_no_copy(files, name, content):
    files.write(**{name: json.dumps(content) + " // a comment sends the old text to history"})
    files.run(*shlex.split(files.refusal().partition("runeya ")[2]), stdin="hunter2\n")
    assert files.plan()["my app"].spec.env == {"T": "hunter2"}
    assert not any(b"hunter2" in data for data in files.snapshot().values())


@pytest.mark.parametrize(
    "words",
    [
        "env set DB_PASSWORD=hunter2",
        "env set DB_PASSWORD=hunter2 --personal",
        "env set DB=postgres://app:hunter2@db/shop",
        "service add web true --env STRIPE_SECRET_KEY=hunter2-live",
        "service set 'my app' env.API_TOKEN=hunter2",
    ],
)
@pytest.mark.parametrize("plain", [False, True])
def test_what_looks_secret_is_encrypted_unless_it_is_called_plain(files, words, plain):
    files.run(*shlex.split(words), *["--plain"] * plain)
    assert any(b"hunter2" in content for content in files.snapshot().values()) == plain
    assert any("hunter2" in str(unit.spec.env) for unit in files.plan().values())


def test_placeholders_and_settings_about_secrets_stay_plain(files):
    pairs = ["DB_PASSWORD=postgres", "A_SECRET=changeme", "TOKEN_URL=https://id.example/token"]
    files.run("env", "set", *pairs, "DB=postgres://app:{{DB_PASSWORD}}@db/shop")
    assert all(pair.partition("=")[2] in str(files.read("environments")) for pair in pairs)
    assert files.plan()["my app"].spec.secrets == ()


@pytest.mark.parametrize("has_the_key", [True, False])
def test_what_replaces_a_secret_is_a_secret(files, has_the_key):
    files.run("env", "set", "T", "--secret", stdin="the-teams")
    if not has_the_key:
        files.lose_key()
    files.run("env", "set", "T", "--personal", stdin="my-own-value")
    assert not any(b"my-own-value" in content for content in files.snapshot().values())
    spec = files.plan()["my app"].spec
    assert spec.env["T"] == "my-own-value" and "my-own-value" in spec.secrets
    assert (files.path / ".encryption.key").exists() == has_the_key


def test_the_shells_secrets_and_an_env_files_credentials_are_masked(files):
    (files.root / ".env").write_text("DB=postgres://app:Zq8vvk2@db/shop\nDB_PASSWORD=postgres\n")
    files.write(services=[service("api", envFiles=[".env"])])
    assert "postgres://app:********@db/shop" in files.run("env", "show", "api").stdout
    shell = {"GH_TOKEN": "from-the-shell", "HOME": "/home/me", "PGPASSWORD": "changeme"}
    assert secrets_of(files.plan()["api"].spec, shell) == {"Zq8vvk2", "from-the-shell"}
