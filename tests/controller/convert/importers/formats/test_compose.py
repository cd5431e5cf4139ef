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
    assert (db["ports"], db["restartStrategy"]) == ([22, 81, 82, 90, 5433], "none")
    assert db["stopCommand"] == "docker compose -f compose.yaml -f compose.override.yaml stop db"
    assert "hunter22" not in str(db)
    assert (seed["kind"], seed["dependsOn"]) == ("task", [{"service": "db", "restart": True}])
    assert web["dependsOn"] == ["seed", {"service": "db", "condition": "started"}]
    assert (web["maxRestarts"], web["stopTimeoutMs"]) == (3, 110_000)
    assert (tools["autostart"], tools["groups"]) == (False, ["debug"])


def test_our_port_does_not_reach_a_file_that_has_a_port_variable(repo):
    web = repo.preview(FILE, "services: {web: {image: x, ports: ['80:${PORT:-8000}']}}")["web"]
    assert web["command"].startswith("env -u PORT docker compose")


def test_a_dependency_on_nothing_is_refused_with_its_line(repo):
    text = "services:\n  a:\n    image: x\n    depends_on: [b]\n"
    assert "line 4: 'a' depends on 'b'" in repo.refusal(FILE, text)
