import shlex

import pytest
from fixtures.state_files import StateFiles, service


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def test_options_and_fields_become_the_record(files):
    files.write(services=[service("db")])
    files.run(
        *shlex.split(
            "service add web 'npm start' stopTimeoutMs=5 watch=*.{js,ts},!x --port 80,admin=auto "
            "--depends-on db -e A=1 --shell --agent local --health /up"
        )
    )
    assert files.read("services")[1] == {
        "name": "web",
        "command": "npm start",
        "ports": [80, {"name": "admin", "port": "auto"}],
        "dependsOn": ["db"],
        "env": {"A": "1"},
        "shell": True,
        "healthCheck": {"type": "http", "path": "/up"},
        "stopTimeoutMs": 5,
        "watch": ["*.{js,ts}", "!x"],
    }


def test_a_command_may_be_given_as_words(files):
    files.run("service", "add", "a", "--task", "--", "make", "-j2", "name=a b")
    assert files.plan()["a"].spec.argv == ("make", "-j2", "name=a b")
    assert "task" in files.run("service", "list").stdout


def test_set_reaches_inside_fields_and_unset_removes_them(files):
    files.write(services=[service("a", env={"A": "1"}, ports=[80], cwd="x")])
    files.run("service", "set", "a", "healthCheck.path=/up", "--unset", "env.A", "--unset", "cwd")
    assert files.read("services") == [service("a", ports=[80], healthCheck={"path": "/up"})]


@pytest.mark.parametrize(
    ("arguments", "field", "words"),
    [
        ("add a x", "name", "already"),
        ("add b x --port 99999", "ports[0]", "not a port"),
        ("set a replicsa=2", "replicsa", "Did you mean 'replicas'"),
        ("set a --depends-on gone", "dependsOn", "no service named 'gone'"),
    ],
)
def test_a_bad_change_names_its_field(files, arguments, field, words):
    files.write(services=[service("a")])
    error = files.fails("service", *arguments.split())
    assert (error.field, error.exit_code) == (field, 2) and words in str(error)


def test_a_rename_keeps_the_id_and_every_reference(files):
    files.write(
        services=[
            service("db", ports=[1]),
            service("a", dependsOn=[{"service": "db"}], command="x {{services.db.port}}"),
        ],
        environments=[{"name": "dev", "variables": {"U": "{{ services.db.url }}"}}],
        local={"overrides": {"ports": {"db": [2]}}},
    )
    before = files.plan()
    files.run("service", "set", "db", "--name", "store")
    files.run("service", "add", "db", "other")
    after = files.plan()
    assert after["a"] == before["a"] and after["store"].digest == before["db"].digest
    assert after["db"].unit.id != after["store"].unit.id


def test_a_new_twin_captures_no_reference(files):
    files.write(
        projects=[{"name": "one"}, {"name": "two"}],
        services=[service("db", projectId="two"), service("a", dependsOn=["db"])],
    )
    files.run("service", "add", "db", "x")
    assert files.read("services")[1]["dependsOn"] == ["two/db"]


def test_what_is_depended_on_is_removed_only_by_force(files):
    files.write(services=[service("db"), service("a", dependsOn=["db"])])
    command = files.fails("service", "rm", "db").fix.partition("runeya ")[2]
    files.run(*command.split())
    assert files.read("services") == [service("a")]


def test_invalid_files_are_fixed_one_step_at_a_time(files):
    files.write(services=[{"name": "a"}, service("b", replicas=0), service("c"), service("c")])
    assert "Still to fix" in files.run("service", "rm", "a").stderr
    files.run("service", "set", "b", "--replicas", "1")
    files.run("service", "rm", "c")
    assert list(files.plan()) == ["b", "c"]


def test_a_listing_shows_no_secret(files):
    sealed = files.seal("hunter2")
    files.write(
        services=[service("a", command="x hunter2", envSecrets=[{"key": "T", "value": sealed}])]
    )
    (listed,) = files.json("service", "list")
    assert (listed["command"], listed["envSecrets"][0]["value"]) == ("x ********", "********")


def test_a_lesser_fault_is_no_licence_to_break_the_files(files):
    files.write(services=[service("a", parserIds=["gone"])])
    assert files.fails("service", "set", "a", "--name", "a/b").field == "name"
