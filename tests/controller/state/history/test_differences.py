import pytest
from fixtures.histories import commits, latest_changes
from fixtures.state_files import secret, service

from runeya.controller.state.edits.variables import set_variables
from runeya.controller.state.secrets.rotation import rotate_key

A, B = service("a", command="one"), service("b", command="two")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([A, B], [B | {"ports": [1]}, A], [("add", "b", "ports", None, "[1]")]),
        ([A, B], [B], [("remove", "a", None, None, None), ("remove", "a", "command", "one", None)]),
        ([A], [A | {"name": "c"}], [("replace", "c", "name", "a", "c")]),
        ([A], [A | {"id": "x", "updatedAt": "y", "cwd": ""}], [("add", "a", "cwd", None, '""')]),
        ([A, B], [B, A], [("reformat", None, None, None, None)]),
        (
            [A | {"env": {"N": 1}}],
            [A | {"env": {"N": "1"}}],
            [("replace", "a", "env.N", "1", '"1"')],
        ),
        (
            [A | {"env": {"N": 1}}],
            [A | {"env": {"N": True}}],
            [("replace", "a", "env.N", "1", "true")],
        ),
        ([A], [A, 7], [("add", "#2", None, None, None), ("replace", "#2", None, "{}", "7")]),
    ],
)
def test_a_difference_names_the_record_and_the_field(files, old, new, expected):
    files.write(services=old)
    files.store.seed()
    files.write(services=new)
    assert latest_changes(files.store) == expected


def test_secrets_are_masked_everywhere_and_a_changed_one_shows(files):
    def write(value):
        own = [{"key": "OWN", "value": files.seal(value)}]
        files.write(services=[service("web", command=f"run {value}", envSecrets=own)])
        files.store.seed()

    for value in ("first secret", "second secret", "third secret"):
        write(value)
    assert latest_changes(files.store) == [
        ("replace", "web", "command", "run ********", "run ********"),
        ("replace", "web", "envSecrets.OWN", "********", "********"),
    ]
    said = files.run("history").output
    assert "envSecrets.OWN: ******** (the secret changed)" in said
    assert not any(f"{word} secret" in said for word in ("first", "second", "third"))


def test_a_personal_secret_is_masked_too(files):
    files.write(local={"overrides": {"variables": [secret("T", files.seal("hunter2"))]}})
    files.write(services=[service("web", command="run hunter2")])
    assert latest_changes(files.store)[0][4] == "run ********"


def test_a_rotation_is_one_quiet_line(files):
    set_variables(files.store, {"A": "one secret", "B": "another"}, secret=True)
    rotate_key(files.store)
    assert [each.op for each in commits(files.store)[0].operations] == ["reencrypt"]
    assert len(files.run("history", "-n", "1").stdout.splitlines()) == 1


def test_code_is_compared_by_line_and_cannot_drive_the_terminal(files):
    for last in ("old", "new\x1b[2J"):
        code = "\n".join([*map(str, range(20)), last])
        files.write(settings={"logParsers": [{"name": "p", "code": code}]})
        files.store.seed()
    lines = [line.strip() for line in files.run("history", "-n", "1").stdout.splitlines()[1:]]
    assert lines == ["~ parser p", "~ code:", "19", "-old", "+new\\x1b[2J"]


def test_a_long_commit_is_cut_in_the_list_and_whole_by_its_hash(files):
    files.write(services=[service(f"s{number}") for number in range(30)])
    listed = files.run("history", "-n", "1").stdout
    assert "s29" not in listed and "s29" in files.run(*listed.split()[-2:]).stdout
