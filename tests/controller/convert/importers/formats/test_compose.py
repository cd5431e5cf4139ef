import json
import subprocess

import pytest

from support.programs import require_installed

FILE = "compose.yaml"


def test_ports_order_and_restarts_are_what_compose_reads(repo):
    repo.write("compose.override.yaml", "services: {db: {ports: ['5433:5432']}}")
    db, seed, web, tools = repo.preview(
        FILE,
        """
        x-base: &base {image: x, restart: no}
        services:
          db:
            <<: *base
            environment: {POSTGRES_PASSWORD: hunter22}
            ports: [22:22, "[::1]:81-82:81-82", "53:53/udp", 3000, {target: 1, published: "90"}]
          seed: {<<: *base, depends_on: {db: {condition: service_healthy, restart: true}}}
          web:
            <<: *base
            restart: on-failure:3
            stop_grace_period: 1m30s
            links: ["db:database"]
            depends_on:
              seed: {condition: service_completed_successfully}
              tools: {required: false}
          tools: {<<: *base, profiles: [debug]}
        """,
    ).values()
    assert db["ports"] == [22, 81, 82, {"port": 90, "target": 1}, {"port": 5433, "target": 5432}]
    assert (db["compose"], db["restartStrategy"]) == ("db", "none")
    assert "hunter22" not in str(db)
    assert (seed["kind"], seed["dependsOn"]) == ("task", [{"service": "db", "restart": True}])
    assert web["dependsOn"] == ["seed", {"service": "db", "condition": "started"}]
    assert (web["maxRestarts"], web["stopTimeoutMs"]) == (3, 90_000)
    assert (tools["autostart"], tools["groups"]) == (False, ["debug"])


def test_our_port_does_not_reach_a_file_that_has_a_port_variable(repo):
    repo.take(FILE, "services: {web: {image: x, ports: ['80:${PORT:-8000}']}}")
    assert "PORT" not in repo.env("web")


BASE = "services: {db: {image: x, ports: [81:81]}, web: {image: x, depends_on: [db]}}"
MORE = "services: {db: {ports: [82:82]}, mail: {image: x}}"
MERGES = {
    "an override of the other name": {FILE: BASE, "docker-compose.override.yml": MORE},
    "the first override alone": {
        FILE: BASE,
        "compose.override.yaml": MORE,
        "docker-compose.override.yml": "services: {no: {image: x}}",
    },
    "COMPOSE_FILE": {
        FILE: BASE,
        ".env": f"COMPOSE_FILE={FILE}:dev.yml",
        "dev.yml": MORE,
        "compose.override.yaml": "services: {no: {image: x}}",
    },
    "include": {
        FILE: "include: [{path: [a/b.yml, a/c.yml]}]\n"
        "services: {web: {image: x, depends_on: [db]}}",
        "a/b.yml": "services: {db: {image: x, ports: [81:81]}}",
        "a/c.yml": MORE,
    },
    "extends": {
        FILE: "services: {db: {extends: {file: b.yml, service: two}}, mail: {image: x},"
        " web: {image: x, depends_on: [db]}}",
        "b.yml": "services: {one: {image: x, ports: [81:81]}, two: {extends: one, ports: [82:82]}}",
    },
    "!override and !reset": {
        FILE: "services: {db: {image: x, ports: [9:9]}, mail: {image: x, ports: [8:8]},"
        " web: {image: x, depends_on: [db]}, no: {image: x}}",
        "compose.override.yaml": "services: {db: {ports: !override [81:81, 82:82]},"
        " mail: {ports: !reset []}, no: !reset null}",
    },
}


@pytest.mark.parametrize("case", MERGES)
def test_what_compose_merges_is_imported(repo, case):
    for name, text in MERGES[case].items():
        repo.write(name, text)
    ours = repo.preview(FILE)
    ports = {name: service.get("ports", []) for name, service in ours.items()}
    assert ports == {"db": [81, 82], "web": [], "mail": []}
    assert ours["web"]["dependsOn"] == [{"service": "db", "condition": "started"}]
    assert ours["db"]["compose"] == "db"  # with no files, so Compose merges the same ones
    command = [require_installed("docker-compose"), "config", "--format", "json"]
    theirs = json.loads(subprocess.check_output(command, cwd=repo.root))["services"]
    assert ports == {
        n: [int(p["published"]) for p in s.get("ports", ())] for n, s in theirs.items()
    }


def test_another_file_is_named_and_a_circle_of_extends_is_refused(repo):
    assert repo.preview("compose.ci.yaml", BASE)["db"]["compose"]["files"] == ["compose.ci.yaml"]
    assert "circle" in repo.refusal(FILE, "services: {a: {extends: b}, b: {extends: a}}")


def test_a_dependency_on_nothing_is_refused_with_its_line(repo):
    text = "services:\n  a:\n    image: x\n    depends_on: [b]\n"
    assert "line 4: 'a' depends on 'b'" in repo.refusal(FILE, text)
