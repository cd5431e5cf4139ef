import pytest
from fixtures.state_files import StateFiles, service


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def test_warnings_leave_the_exit_code_at_0_and_nothing_is_written(files):
    files.write(services=[service("a", ports=["auto"], cwd="gone")])
    before = files.snapshot()
    outcome = files.run("check")
    assert (outcome.exit_code, outcome.stdout) == (0, "Valid: 1 service, 0 environments.\n")
    assert "not a folder" in outcome.stderr and files.snapshot() == before


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"services": "[1 2]"}, "services.json, line 1"),
        ({"services": [service("a", env={"A": "{{NOT_EXPORTED}}"})]}, "{{NOT_EXPORTED}}"),
        ({"services": [service("a", parserIds=["gone"])]}, "no valid parser"),
        ({"settings": {"enterprises": [{"name": "e", "leaderId": "x"}]}}, "leaderId"),
        ({"settings": {"logParsers": [{"name": "p", "code": "(a) =>"}]}}, "parser 'p'"),
        ({"conversations.private": [{"id": "c"}]}, "encryptedMessages"),
        ({"services": '[{"name": "\\ud800", "command": "true"}]'}, "surrogate"),
        ({"schema-version": {"version": 9}}, "version 9"),
    ],
)
def test_each_kind_of_fault_exits_2(files, content, words):
    files.write(**content)
    outcome = files.run("check", "--json")
    assert outcome.exit_code == 2 and words in outcome.stderr and words in outcome.stdout


def test_a_mistake_in_an_inactive_environment_is_a_warning(files):
    other = {"name": "ci", "variables": {"A": "{{B}}", "B": "{{A}}"}}
    files.write(environments=[{"name": "dev"}, other], services=[service("a")])
    report = files.json("check")
    assert report["valid"] and "'ci'" in report["warnings"][0]


def test_a_channel_that_cannot_deliver_is_a_warning(files):
    channel = {"name": "team", "kind": "slack", "url": "http://127.0.0.1/in-plain-text"}
    files.write(**{"local.private": {"channels": [channel]}})
    report = files.json("check")
    assert report["valid"] and any("team" in warning for warning in report["warnings"])
    assert "in-plain-text" not in str(report)
