import json
import shlex

import pytest
from fixtures.state_files import StateFiles, secret, service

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
def test_the_command_offered_for_a_plain_secret_mends_it_and_leaves_no_copy(files, name, content):
    files.write(**{name: json.dumps(content) + " // a comment sends the old text to history"})
    files.run(*shlex.split(files.refusal().partition("runeya ")[2]), stdin="hunter2\n")
    assert files.plan()["my app"].spec.env == {"T": "hunter2"}
    assert not any(b"hunter2" in data for data in files.snapshot().values())
