"""What holds for every target: nothing private gets in, and nothing is dropped in silence."""

import pytest

from runeya.controller.convert.exporters.export import Target
from runeya.controller.state.models.health_check import HealthCheck
from runeya.controller.state.models.service import Service
from runeya.core.errors import RuneyaError
from support.exporting import Exportable

every_target = pytest.mark.parametrize("target", Target)

BOOKKEEPING = {"id", "createdAt", "updatedAt"}
SERVICE_SAMPLES = {
    "name": "other",
    "description": "Serves",
    "command": "other",
    "shell": True,
    "cwd": "sub",
    "projectId": "second",
    "agentId": "far",
    "parserIds": ["p"],
    "env": {"A": "1"},
    "envFiles": ["vars"],
    "envFilesDialect": "honcho",
    "envFilesOverride": False,
    "startRetries": 2,
    "watchIgnored": True,
    "envAllow": [],
    "envSecrets": None,
    "kind": "task",
    "once": True,
    "shared": True,
    "inputs": ["*.lock"],
    "outputs": ["out"],
    "environments": [{"activateOn": "dev", "reference": "prod"}],
    "dependsOn": ["db"],
    "ports": [81],
    "url": "http://x",
    "healthCheck": {"path": "/x", "port": 82},
    "readyAfterMs": 5,
    "restartStrategy": "always",
    "restartBackoffMs": 7,
    "maxRestarts": 1,
    "stopSignal": "INT",
    "stopScope": "leader",
    "stopCommand": "halt",
    "stopTimeoutMs": 9,
    "daemon": True,
    "autostart": False,
    "onDemand": True,
    "telemetry": True,
    "idleTimeoutMs": 5,
    "groups": ["g"],
    "tty": True,
    "replicas": 2,
    "watch": ["*.py"],
    "schedule": "@daily",
    "shortcuts": [{"label": "x", "command": "x"}],
    "sync": True,
    "image": "redis:7",
    "volumes": ["data:/data"],
    "compose": "web",
}
CHECK_SAMPLES = {
    "type": "tcp",
    "path": "/x",
    "url": "http://example.test",
    "port": 81,
    "method": "POST",
    "expectedStatus": 404,
    "command": "x",
    "pattern": "x",
    "interval": 5,
    "timeout": 5,
    "initialDelay": 5,
    "retries": 9,
    "restart": True,
}


def aliases(model):
    return {field.alias or name for name, field in model.model_fields.items()}


@pytest.fixture
def stack(tmp_path):
    return Exportable(tmp_path)


def test_there_is_a_sample_of_every_field():
    assert aliases(Service) == set(SERVICE_SAMPLES) | BOOKKEEPING
    assert aliases(HealthCheck) == set(CHECK_SAMPLES)


@every_target
def test_every_field_of_a_service_is_carried_or_reported(stack, target):
    stack.write("vars", "B=2")
    stack.write(".runeya/projects.json", [{"name": "first"}, {"name": "second"}])
    stack.write(".runeya/settings.json", {"logParsers": [{"name": "p", "code": "x => x"}]})
    sealed = {"key": "S", "value": "00" * 12 + ":" + "00" * 16 + ":00"}
    dev = {"name": "dev", "variables": {"C": "3"}}
    stack.write(".runeya/environments.json", [dev, {"name": "prod"}])
    db, web = {"name": "db", "command": "db", "ports": [1]}, {"name": "web", "command": "web"}
    plain = stack.services(db, web).text(target)
    for field, sample in (SERVICE_SAMPLES | {"envSecrets": [sealed]}).items():
        stack.services(db, web | {field: sample})
        if field in ("inputs", "outputs"):
            stack.services(db, web | {"kind": "task", "inputs": ["x"], field: sample})
        if field == "compose":
            stack.write("compose.yaml", "services: {web: {image: web}}")
            stack.services(db, {"name": "web", field: sample})
        if field in ("image", "volumes"):
            stack.services(db, web | {"image": "web", field: sample})
            if target is Target.NOMAD:
                assert {"image": '"redis:7"', "volumes": '"/data"'}[field] in stack.text(target)
            else:
                with pytest.raises(RuneyaError, match="Only Nomad can run an image"):
                    stack.text(target)
            continue
        if field == "idleTimeoutMs":
            stack.services(db, web | {"onDemand": True, field: sample})
        if field == "envFilesDialect":  # it shows where there is a file to read
            stack.write("spaced", "B=x y")
            stack.services(db, web | {field: sample, "envFiles": ["spaced"]})
            assert "xy" in stack.text(target)
        if field == "projectId":  # it shows where two services have one name
            stack.services(db, web, web | {field: sample})
        reported = {("web", field), ("", field)} & set(stack.losses(target))
        needs_it = "S" in stack.exporter(target).secrets
        assert stack.text(target) != plain or reported or needs_it, field


@every_target
def test_every_field_of_a_check_is_carried_or_reported(stack, target):
    web = {"name": "web", "command": "web", "ports": [80]}
    plain = stack.services(web | {"healthCheck": {"type": "http"}}).text(target)
    for field, sample in CHECK_SAMPLES.items():
        kind = {} if field in ("command", "pattern") else {"type": "http"}
        stack.services(web | {"healthCheck": kind | {field: sample}})
        reported = {("web", "healthCheck"), ("web", f"healthCheck.{field}")}
        assert stack.text(target) != plain or reported & set(stack.losses(target)), field


@every_target
def test_nothing_private_is_in_an_export_or_its_report(stack, target, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "hidden-shell")
    stack.write(
        ".env",
        """
        API_TOKEN=hidden-token
        HEADER="Token ${API_TOKEN}"
        DB=postgres://me:hidden-password@db/x
        GUESSED_SECRET=${UNSET:-hidden-default}
        DB_PASSWORD=shortword
        CONNECTION=me/${DB_PASSWORD}
        TAKEN=${FROM_SHELL}
        COLOUR=${FROM_SHELL:-green}
        """,
    )
    stack.services(
        {"name": "api", "envFiles": [".env"], "ports": [3000], "description": "hidden-stored"}
        | {"command": "api --key hidden-stored", "healthCheck": {"path": "/?k=hidden-stored"}}
        | {"env": {"URL": "a:{{STORED}}@{{API_TOKEN}}", "AGAIN": "{{URL}}{{FROM_SHELL}}"}},
        {"name": "b", "command": "b", "env": {"PASSWORD": "hidden-plain", "C": "hidden-stored"}},
    ).secrets(STORED="hidden-stored")
    local = {"variables": [{"key": "MINE", "value": "hidden-own"}], "ports": {"api": [3999]}}
    stack.write(".runeya/local.private.json", {"overrides": local})
    ciphertext = next(iter(stack.store.load().environments[0].variables.values())).value
    before, exporter = stack.stored(), stack.exporter(target)

    said = f"{exporter.files()} {exporter.losses()} {exporter.steps([])} {exporter.warnings}"
    assert "hidden-" not in said and "3999" not in said and ciphertext[:24] not in said
    assert "shortword" not in said and "green" in said and "3000" in said
    supplied = str(exporter.secret_files())
    for kind in ("token", "password", "default", "stored", "plain"):
        assert f"hidden-{kind}" in supplied
    assert "hidden-own" not in supplied and "hidden-shell" not in supplied
    assert stack.stored() == before


def test_an_export_needs_no_key_but_its_secrets_do(stack, monkeypatch):
    stack.services({"name": "a", "command": "a"}).secrets(TOKEN="some-value")
    with_key = stack.text("nomad")
    (stack.root / ".runeya/.encryption.key").unlink()
    monkeypatch.setenv("XDG_STATE_HOME", str(stack.root / "elsewhere"))
    assert stack.text("nomad") == with_key
    with pytest.raises(RuneyaError, match=r"TOKEN .* can't be decrypted"):
        stack.exporter("nomad").secret_files()


def test_two_secrets_under_one_key_stay_apart(stack):
    stack.write("a.env", "TOKEN=the-first-one")
    stack.write("b.env", "TOKEN=the-second-one")
    stack.services(*({"name": n, "command": n, "envFiles": f"{n}.env"} for n in "ab"))
    supplied = stack.exporter("procfile").secret_files()["secrets.sh"]
    assert "export B_TOKEN=the-second-one\nexport TOKEN=the-first-one" in supplied
    assert 'a: exec a\nb: export TOKEN="${B_TOKEN}" && exec b' in stack.text("procfile")


def test_a_withheld_secret_that_a_value_is_built_from_is_reported(stack):
    stack.write(".runeya/environments.json", [{"name": "dev", "variables": {"URL": "a:{{PW}}"}}])
    stack.services({"name": "a", "command": "a", "envAllow": ["URL"]}).secrets(PW="some-value")
    assert "also gets PW" in stack.losses("systemd")["a", "envAllow"]


def test_a_name_brings_what_it_needs_or_mentions_and_no_broken_bystander(stack):
    stack.services(
        {"name": "web", "command": "web {{services.cache.port}}", "dependsOn": "db"},
        {"name": "db", "command": "db", "autostart": False},
        {"name": "cache", "command": "cache", "ports": ["auto"]},
        {"name": "broken", "command": "x", "envFiles": ["missing"]},
    )
    assert set(stack.exporter("systemd", "web", name="x").files()) == {
        *("x.target", "x-web.service", "x-db.service", "x-cache.service")
    }
    with pytest.raises(RuneyaError, match=r"'broken' can't be exported\. The env file"):
        stack.exporter("systemd")


def test_names_that_come_out_alike_stay_apart(stack):
    names = ["a b", "A-B", "日本", "中国", "web 1"]
    stack.services(
        *({"name": name, "command": "x"} for name in names),
        {"name": "web", "command": "x", "replicas": 2},
    )
    assert len(stack.exporter("systemd").files()) == 8


def test_the_environment_can_be_chosen_without_switching_to_it(stack):
    environments = [{"name": n, "variables": {"WHERE": f"in-{n}"}} for n in ("dev", "prod")]
    stack.write(".runeya/environments.json", environments)
    stack.services({"name": "a", "command": "a"})
    assert "in-prod" in stack.text("procfile", environment="prod")
    assert "in-dev" in stack.text("procfile")
    with pytest.raises(RuneyaError, match="Did you mean 'prod'"):
        stack.exporter("procfile", environment="prd")


@every_target
def test_a_default_that_is_a_secret_is_exported_as_that_secret(stack, target):
    sealed = {"key": "HIDDEN", "value": "00" * 12 + ":" + "00" * 16 + ":00"}
    env = {"A": "{{X:-{{HIDDEN}}}}", "B": "{{Y:-plain-default}}"}
    stack.services({"name": "web", "command": "web", "env": env, "envSecrets": [sealed]})
    defaulted = stack.text(target)
    env = {"A": "{{HIDDEN}}", "B": "plain-default"}
    stack.services({"name": "web", "command": "web", "env": env, "envSecrets": [sealed]})
    assert defaulted == stack.text(target)
