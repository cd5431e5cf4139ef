import socket

import pytest
from fixtures.state_files import StateFiles, secret, service

from runeya.controller.plan.plan import make_plan
from runeya.core.errors import InvalidState, RuneyaError
from runeya.core.process.environment import compose


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def test_each_layer_beats_the_one_before(files):
    def from_layer(number):
        return {f"L{n}": str(number) for n in range(number, 7)}

    (files.root / ".env").write_text("".join(f"{k}={v}\n" for k, v in from_layer(2).items()))
    link = {"reference": "dev", "activateOn": "dev", "overrides": from_layer(5)}
    files.write(
        environments=[{"name": "dev", "variables": from_layer(3)}],
        services=[service("a", envFiles=[".env"], env=from_layer(4), environments=[link])],
        local={"overrides": {"variables": [{"key": "L6", "value": "6"}]}},
    )
    env = compose(files.plan()["a"].spec, from_layer(1))
    assert [env[f"L{n}"] for n in range(1, 7)] == list("123456")


def test_links_replace_the_active_environment_and_overrides_replace_by_id(files):
    shared = {"1": {"key": "OLD", "value": "x"}, "2": {"key": "KEPT", "value": "x"}}
    overrides = {"1": {"key": "NEW", "value": "y"}, "2": {"value": "z"}}
    links = [{"reference": "shared", "activateOn": "dev", "overrides": overrides}]
    files.write(
        environments=[
            {"name": "dev", "variables": {"D": "1"}},
            {"name": "shared", "variables": shared},
        ],
        services=[service("a", environments=links)],
    )
    assert files.plan()["a"].spec.env == {"NEW": "y", "KEPT": "z"}
    files.write(local={"activeEnvironment": "shared"})
    assert files.plan()["a"].spec.env == {"OLD": "x", "KEPT": "x"}


def test_env_allow_withholds_variables_but_those_allowed_may_use_them(files):
    variables = {"HOST": "h", "DB_URL": "db://{{HOST}}", "T": secret("T", files.seal("hunter2"))}
    files.write(
        environments=[{"name": "dev", "variables": variables}],
        services=[service("a", envAllow=["DB_*"])],
    )
    spec = files.plan()["a"].spec
    assert (spec.env, spec.secrets) == ({"DB_URL": "db://h"}, ())


def test_a_variable_that_names_itself_means_the_layer_below(files):
    files.write(
        environments=[{"name": "dev", "variables": {"PATH": "{{PATH}}:3"}}],
        services=[service("a", env={"PATH": "{{PATH}}:4"})],
    )
    assert compose(files.plan()["a"].spec, {"PATH": "1"})["PATH"] == "1:3:4"


def test_a_long_chain_of_references_needs_no_recursion(files):
    env = {f"V{n}": f"{{{{V{n + 1}}}}}" for n in range(3000)} | {"V3000": "end"}
    files.write(services=[service("a", env=env)])
    assert files.plan()["a"].spec.env["V0"] == "end"


@pytest.mark.parametrize(
    ("fields", "kind", "words"),
    [
        ({"env": {"A": "{{B}}", "B": "{{A}}"}}, InvalidState, "A -> B -> A"),
        ({"command": "x {{port}}"}, InvalidState, "has no ports"),
        ({"command": "x {{services.fien.url}}"}, InvalidState, "Did you mean 'fine'"),
        ({"url": "{{services.bad.url}}"}, InvalidState, "bad -> bad"),
        ({"envFiles": ["gone.env"]}, InvalidState, "gone.env does not exist"),
        ({"env": {f"V{n}": f"x{{{{V{n + 1}}}}}" * 9 for n in range(20)}}, InvalidState, "limit"),
        ({"healthCheck": {"port": 70000}}, InvalidState, "no valid address"),
        ({"agentId": "gpu"}, RuneyaError, "no agent named 'gpu'"),
    ],
)
def test_a_fault_fails_only_its_service(files, fields, kind, words):
    files.write(services=[service("bad", **fields), service("fine")])
    plan = files.plan()
    assert type(plan["bad"].problem) is kind and words in str(plan["bad"].problem)
    assert plan["fine"].spec and not plan["bad"].spec


def test_without_the_key_a_personal_override_lets_a_service_run(files):
    secrets = [{"key": "T", "value": files.seal("hunter2")}]
    files.write(services=[service("a", envSecrets=secrets), service("b")])
    files.lose_key()
    plan = files.plan()
    assert "is missing" in str(plan["a"].problem) and plan["b"].spec
    files.write(local={"overrides": {"variables": [{"key": "T", "value": "mine"}]}})
    assert files.plan()["a"].spec.env == {"T": "mine"}


def test_secrets_are_listed_for_masking_and_never_reach_argv(files):
    (files.root / ".env").write_text("A_TOKEN=long-enough\nB_TOKEN=short\nNAME=long-and-plain")
    other = {"O": secret("O", files.seal("elsewhere"))}
    files.write(
        environments=[{"name": "dev"}, {"name": "other", "variables": other}],
        services=[
            service(
                "a",
                command="x {{T}} {{.Name}} \\{{port}}",
                envFiles=[".env"],
                envSecrets=[{"key": "T", "value": files.seal("{{hunter2}}")}],
            )
        ],
    )
    plan = make_plan(files.store, files.store.load())
    (planned,) = plan.units.values()
    assert planned.spec.argv == ("x", "{{T}}", "{{.Name}}", "{{port}}")
    assert planned.spec.secrets == ("long-enough", "{{hunter2}}")
    assert plan.secrets == ("elsewhere", "long-enough", "{{hunter2}}")
    assert plan.env_files == [files.root / ".env"] and "$T" in plan.warnings[0]


def test_replicas_get_their_own_ports_checks_and_edges(files):
    check = {"type": "http", "port": 8000, "path": "health"}
    files.write(
        services=[
            service(
                "my web", replicas=2, ports=[8000, {"name": "x", "port": 9000}], healthCheck=check
            ),
            service(
                "b", dependsOn="my web", ports=[7000], command="x {{services.my web.2.ports.x}}"
            ),
        ]
    )
    plan = files.plan()
    assert plan["my web.2"].spec.env == {"PORT": "8001", "RUNEYA_REPLICA": "2"}
    assert plan["my web.2"].spec.check.url == "http://localhost:8001/health"
    assert plan["b"].spec.argv == ("x", "9001") and len(plan["b"].unit.needs) == 2
    assert (plan["b"].spec.check.type, plan["b"].spec.check.port) == ("tcp", 7000)


def test_auto_ports_are_free_distinct_and_then_stable(files):
    files.write(services=[service("a", ports=["auto", "auto"], replicas=2)])
    before = files.snapshot()
    forecast = files.plan(assign_ports=False)["a.1"].unit.ports[0]
    assert files.snapshot() == before
    with socket.create_server(("127.0.0.1", forecast)):
        ports = [port for planned in files.plan().values() for port in planned.unit.ports]
    assert len(set(ports)) == 4 and forecast not in ports
    with socket.create_server(("127.0.0.1", ports[0])):
        assert files.plan()["a.1"].unit.ports == tuple(ports[:2])


def test_personal_ports_and_agents_change_how_others_reach_a_service(files):
    files.write(
        agents=[{"name": "box", "url": "https://box.invalid:9546", "workdir": "/srv"}],
        services=[
            service("db", ports=[5432], cwd="d"),
            service("a", env={"U": "{{services.db.url}}"}),
        ],
        local={"overrides": {"ports": {"db": 6000}, "agents": {"db": "box"}}},
    )
    plan = files.plan()
    assert (plan["db"].unit.agent, plan["db"].spec.cwd) == ("box", "/srv/d")
    assert plan["a"].spec.env["U"] == "http://localhost:6000"


def test_the_digest_changes_only_when_a_restart_is_needed(files):
    def digest(name="a", **fields):
        files.write(services=[service(name, id="fixed", **fields)])
        return files.plan()[name].digest

    assert digest() == digest("b", description="x", groups=["g"], autostart=False)
    assert digest(env={"A": "1", "B": "2"}) == digest(env={"B": "2", "A": "1"})
    assert len({digest(), digest(env={"A": "1"}), digest(shell=True), digest(cwd="x")}) == 4


def test_parsers_are_chained_by_name_or_id(files):
    parsers = [{"id": "p1", "name": "one", "code": "x"}, {"id": "p2", "name": "two", "code": "x"}]
    files.write(
        settings={"logParsers": parsers, "retention": {"logMegabytes": 1}},
        services=[service("a", id="a", parserIds=["two", "p1"])],
    )
    settings = make_plan(files.store, files.store.load()).log_settings
    assert (settings.chains, settings.max_bytes) == ({"a": ("p2", "p1")}, 2**20)
