"""Files that are easy to write: schemas, durations and a project's defaults."""

import json
import random
from pathlib import Path

import jsonschema
import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.state.store.json_reader import parse_json

EXAMPLE = Path(__file__).parents[3] / ".runeya.example"


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def complaints(files, name, value):
    schema = json.loads(files.run("schema", name).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return [error.json_path for error in jsonschema.Draft7Validator(schema).iter_errors(value)]


def test_a_schema_takes_every_spelling_that_loads_and_points_at_mistakes(files):
    written = [
        service("db", ports="auto", healthCheck="tcp", restartStrategy="no", env=["A=1"]),
        service("api", command=["npm", "start"], dependsOn="db", stopTimeoutMs="10s", watch="*"),
        service("web", ports=[80, {"name": "a", "port": "auto"}], env={"A": 1, "B": None}),
        service("job", dependsOn=[{"service": "db"}], healthCheck={"command": "x", "interval": 5}),
    ]
    files.write(services=written)
    assert len(files.store.load().services) == 4 and not complaints(files, "services", written)
    wrong = [service("a", kind="job"), service("b", comand="x"), service("c", replicas=0)]
    assert complaints(files, "services.json", wrong) == ["$[0].kind", "$[1]", "$[2].replicas"]
    project = {"name": "shop", "defaults": {"cwd": "api", "shell": "maybe"}}
    assert complaints(files, "projects", [project]) == ["$[0].defaults.shell"]
    fields = json.loads(files.run("schema", "services").stdout)["$defs"]["Service"]["properties"]
    assert all(field["description"] for field in fields.values())
    assert "services, projects" in str(files.fails("schema", "nonsense"))


@pytest.mark.parametrize("name", ["services", "projects", "environments", "settings"])
def test_the_example_follows_its_schema(files, name):
    value = parse_json((EXAMPLE / f"{name}.json").read_text(), name).value
    assert not complaints(files, name, value)


def test_setting_up_vs_code_keeps_the_users_settings_and_can_be_repeated(files):
    files.write(services=[])
    files.run("schema", "--vscode")
    settings = files.root / ".vscode/settings.json"
    assert json.loads(settings.read_text())["files.associations"]
    settings.write_text('{\n  // mine\n  "json.schemas": [{"url": "other"}],\n}\n')
    files.run("schema", "--vscode")
    once = settings.read_text()
    files.run("schema", "--vscode")
    assert settings.read_text() == once and "// mine" in once
    mine, *ours = parse_json(once, "settings").value["json.schemas"]
    assert mine == {"url": "other"} and len(ours) == 5
    assert all(json.loads((files.root / entry["url"]).read_text()) for entry in ours)
    settings.write_text("[]")
    assert "not an object" in str(files.fails("schema", "--vscode"))


def test_every_duration_takes_a_unit(files):
    dice, units = random.Random(1), {"ms": 1, "s": 1000, "m": 60_000, " Hours": 3_600_000}
    parts = [[(dice.randrange(1, 99), u) for u in dice.sample([*units], 2)] for _ in range(50)]
    texts = ["".join(f"{number}{unit}" for number, unit in each) for each in parts]
    files.write(
        services=[
            service(f"s{n}", stopTimeoutMs=text, healthCheck={"command": "x", "interval": "1.5s"})
            for n, text in enumerate(texts)
        ],
        settings={"retention": {"logDays": "12h"}},
    )
    stack = files.store.load()
    expected = [sum(number * units[unit] for number, unit in each) for each in parts]
    assert [each.stop_timeout_ms for each in stack.services] == expected
    assert stack.services[0].health_check.interval == 1500
    assert stack.settings.retention.log_days == 0.5
    for text, cause in {"10 parsecs": "not a duration", "99w": "over the limit"}.items():
        assert cause in str(files.fails("service", "set", "s0", f"stopTimeoutMs={text}"))


def test_a_projects_defaults_apply_to_its_services(files):
    defaults = {"cwd": "api", "envFiles": ".env", "env": {"A": "1", "B": "2"}, "shell": True}
    files.write(
        projects=[{"name": "shop", "defaults": defaults}, {"name": "other"}],
        services=[
            service("plain"),
            service("own", cwd="web", envFiles=[".env.web"], env={"B": None, "C": 3}, shell=None),
            service("apart", projectId="other"),
        ],
    )
    assert [(s.cwd, s.env_files, s.env, s.shell) for s in files.store.load().services] == [
        ("api", [".env"], {"A": "1", "B": "2"}, True),
        ("web", [".env", ".env.web"], {"A": "1", "C": "3"}, False),
        (".", [], {}, False),
    ]
    files.run("project", "set", "other", "defaults.env.URL={{services.own.host}}")
    files.run("service", "set", "own", "--name", "site")
    assert files.store.load().services[2].env == {"URL": "{{services.site.host}}"}
    for change, cause in {
        "defaults.replicas=0": "project 'shop', defaults: replicas",
        "defaults.dependsOn=plain": "can't be shared",
        "defaults.env.API_TOKEN=sk_live_4eC39HqLyjWDarjt": "looks secret",
    }.items():
        assert str(files.fails("project", "set", "shop", change)).count(cause) == 1
