import shutil
import uuid
from pathlib import Path

import pytest
from fixtures.state_files import StateFiles, secret, service

from runeya.controller.plan.review import review
from runeya.controller.state.secrets.local_agent import local_passphrase
from runeya.core.errors import InvalidState


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def test_a_name_and_a_command_are_a_whole_stack_and_reading_writes_nothing(files):
    files.write(services=[service("web")])
    before = files.snapshot()
    stack = files.store.load()
    (web,) = stack.services
    assert uuid.UUID(web.id).version == 5
    assert web.id == files.store.load().services[0].id
    assert web.project_id == stack.projects[0].id and web.created_at
    assert (stack.warnings, files.snapshot()) == ([], before)


def test_a_version_3_folder_opens_whole(files):
    shutil.copytree(Path(__file__).parents[3] / "fixtures/version3", files.path, dirs_exist_ok=True)
    found = review(files.store, {})
    assert (found.errors, found.warnings) == ([], [])
    plan, settings = files.plan(), files.store.load().settings
    assert plan["api"].unit.agent == "local"
    assert plan["api"].spec.env == {
        "REGION": "us",
        "DB_PASSWORD": "pässword one",
        "PORT": "3000",
        "API_TOKEN": "token two",
    }
    assert plan["worker"].spec.env == {"MODE": "dev"}
    assert (len(settings.scenarios[0].nodes), len(settings.enterprises[0].people)) == (2, 2)
    assert local_passphrase(files.store) == "the local passphrase"


def test_problems_are_listed_together_with_file_and_field(files):
    files.write(
        services=[
            service("web", ports=["x"]),
            {"name": "db", "comand": "x"},
            service("a", dependsOn="wbe"),
        ]
    )
    message = files.refusal()
    assert "services.json, service 'web': ports[0] is not a port" in message
    assert "command is missing. Is 'comand'" in message
    assert "Did you mean 'web'?" in message


def test_an_unknown_key_warns_with_the_nearest(files):
    files.write(services=[service("a", depends_on=[], ports=1, healthCheck={"intervl": 1})])
    first, second = files.store.load().warnings
    assert "'depends_on'" in first and "'dependsOn'" in first
    assert "'healthCheck.intervl'" in second and "'interval'" in second


def test_repeated_keys_empty_files_and_shell_syntax_warn(files):
    files.write(services='[{"name": "a", "command": "x", "command": "x | y"}]', projects="")
    warnings = " ".join(files.store.load().warnings)
    assert "twice" in warnings and "empty" in warnings and "--shell" in warnings


def test_a_cycle_is_spelled_out_in_its_direction(files):
    files.write(services=[service(a, dependsOn=b) for a, b in ("ab", "bc", "ca")])
    assert "a -> b -> c -> a" in files.refusal()


def test_a_cycle_of_2000_needs_no_recursion(files):
    files.write(services=[service(f"s{n}", dependsOn=f"s{(n + 1) % 2000}") for n in range(2000)])
    assert "s1998 -> s1999 -> s0" in files.refusal()


def test_limits_are_named(files):
    files.write(services=[service("a")] * 2001)
    assert "limit of 2,000" in files.refusal()
    with files.file("services").open("wb") as file:
        file.truncate(64 * 2**20 + 1)
    assert "limit of 64 MiB" in files.refusal()


def test_a_replica_cannot_take_the_name_of_a_service(files):
    files.write(services=[service("web", replicas=2), service("web.2")])
    assert "named 'web.2'" in files.refusal()


def test_a_bad_scenario_only_warns(files):
    files.write(settings={"scenarios": [{"name": "s", "nodes": [{"id": "a", "effort": "max"}]}]})
    assert "scenario 's': nodes[0].effort" in files.store.load().warnings[0]


def test_a_newer_schema_is_refused_with_nothing_touched(files):
    files.write(**{"schema-version": {"version": 4}})
    before = files.snapshot()
    for attempt in (files.store.load, files.store.seed, files.store.stack_id):
        with pytest.raises(InvalidState, match="Upgrade"):
            attempt()
    assert files.snapshot() == before


@pytest.mark.parametrize(
    "fields",
    [
        {"envSecrets": [{"key": "A", "value": "hunter2"}]},
        {"envSecrets": [{"key": "A", "value": ["hunter2"]}]},
        {"envSecrets": {"A": "hunter2"}},
        {"envSecrets": ["A=hunter2"]},
        {"env": {"A=hunter2": ""}},
        {
            "environments": [
                {"reference": "e", "activateOn": "e", "overrides": {"A": secret("A", "hunter2")}}
            ]
        },
    ],
)
def test_no_error_repeats_a_secret(files, fields):
    files.write(services=[service("a", **fields)], environments=[{"name": "e"}])
    assert "hunter2" not in files.refusal()


def test_a_value_of_the_wrong_type_anywhere_never_crashes(files):
    fixture = Path(__file__).parents[3] / "fixtures/version3"
    shutil.copytree(fixture, files.path, dirs_exist_ok=True)
    for name in ("services", "environments", "projects", "agents"):
        first, *rest = files.read(name)
        for key in first:
            for wrong in (7, [[]], {"a": None}, "\ud800"):
                files.write(**{name: [{**first, key: wrong}, *rest, wrong]})
                assert files.store.inspect().problems
        files.write(**{name: [first, *rest]})


def test_an_id_does_not_depend_on_how_an_accent_is_encoded(files):
    files.write(services=[service("caf\u00e9")])
    composed = files.store.load().services[0].id
    files.write(services=[service("cafe\u0301")])
    assert files.store.load().services[0].id == composed
