FILE = "process-compose.yaml"


def test_order_probes_restarts_and_stops_are_carried_over(repo):
    services = repo.preview(
        FILE,
        """
        processes:
          db:
            command: pg_ctl start
            is_daemon: true
            shutdown: {command: pg_ctl stop, signal: 2, timeout_seconds: "3", parent_only: yes}
            availability: {restart: on_failure, max_restarts: 4, backoff_seconds: 2}
            readiness_probe: {exec: {command: pg_isready}, period_seconds: 5}
          set up:
            command: ./migrate
            availability: {restart: no}
            depends_on: {db: {condition: process_healthy}}
          api:
            command: ./api
            working_dir: api/
            disabled: true
            environment:
            readiness_probe: {http_get: {port: "${API_PORT:-81}", path: ok}}
            depends_on: {set up: {condition: process_completed_successfully}, db: }
          ui: {command: ./ui, ready_log_line: "up (1.0)", workng_dir: x}
        """,
    )
    db, setup, api, ui = services.values()
    assert (db["daemon"], db["stopCommand"], db["stopSignal"]) == (True, "pg_ctl stop", "SIGINT")
    assert (db["stopScope"], db["stopTimeoutMs"]) == ("leader", 3000)
    assert (db["restartStrategy"], db["maxRestarts"], db["restartBackoffMs"]) == (
        "on-failure",
        4,
        2000,
    )
    assert (db["healthCheck"]["command"], db["healthCheck"]["interval"]) == ("pg_isready", 5000)
    assert (setup["kind"], setup["restartStrategy"], setup["dependsOn"]) == ("task", "none", ["db"])
    assert api["dependsOn"] == ["set up", {"service": "db", "condition": "started"}]
    assert (api["cwd"], api["autostart"]) == ("api", False)
    assert api["healthCheck"]["url"] == "http://127.0.0.1:81/ok"
    assert ui["healthCheck"] == {"type": "log", "pattern": r"up \(1\.0\)"}
    assert (
        "line 19: not carried over from 'ui': workng_dir. Did you mean working_dir?"
        in repo.warnings
    )


def test_vars_are_filled_in_and_a_secret_one_is_encrypted(repo):
    repo.take(
        FILE,
        """
        vars: {A: 010, B: global, DB_PASSWORD: hunter22}
        processes:
          a:
            vars: {B: own}
            command: echo {{.A}} {{ .B }} {{or .C "else"}} {{.DB_PASSWORD}} '{{.Names}}'
        """,
    )
    assert repo.printed("a") == "010 own else hunter22 {{.Names}}\n"
    assert "hunter22" not in str(repo.stored())


def test_replicas_count_from_zero(repo):
    repo.take(
        FILE,
        """
        processes:
          same: {command: echo $$PC_REPLICA_NUM, replicas: 2}
          each: {command: "echo 80{{.PC_REPLICA_NUM}}", replicas: 2}
          last: {command: ./last, depends_on: {each: }}
        """,
    )
    assert [repo.printed(name) for name in ("same.2", "each-1")] == ["1\n", "801\n"]
    assert [d.service for d in repo.store.load().service("last").depends_on] == ["each-0", "each-1"]


def test_a_base_file_and_an_override_are_merged(repo):
    repo.write("base.yaml", "processes: {a: {command: base, environment: [A=1, B=1]}}")
    repo.write("process-compose.override.yaml", "processes: {a: {environment: [B=2]}}")
    a = repo.preview(FILE, "extends: base.yaml\nprocesses: {a: {command: own}}")["a"]
    assert (a["command"], a["env"]) == ("own", {"A": "1", "B": "2"})


def test_a_missing_dependency_and_a_cycle_are_refused_with_their_line(repo):
    text = "processes:\n  a:\n    command: a\n    depends_on:\n      b:\n"
    assert "line 5: 'a' depends on 'b'" in repo.refusal(FILE, text)
    assert "line 2: the dependencies form a cycle" in repo.refusal(FILE, text.replace("b:", "a:"))


def test_the_shell_wins_over_the_env_file_and_the_process_over_both(repo):
    repo.write(".env", "A=file\nB=file\nC=file\n")
    process = {"command": "printenv A B C", "environment": ["C=own"]}
    process["availability"] = {"restart": "on-failure"}
    repo.take("process-compose.yaml", {"processes": {"a": process}})
    assert repo.printed("a", A="shell", C="shell") == "shell\nfile\nown\n"
    assert repo.spec("a").restart.strategy == "on-failure"


def test_a_default_gives_way_to_the_shell_at_each_start_even_if_it_is_a_secret(repo):
    url = "postgres://app:abcdefgh1234@localhost/shop"
    process = {
        "command": "printenv URL AT",
        "environment": [f"URL=${{URL:-{url}}}", "AT=${H:-a}:$P"],
    }
    repo.take("process-compose.yaml", {"processes": {"a": process}})
    assert repo.printed("a") == f"{url}\na:\n"
    assert repo.printed("a", URL="x", H="b", P="1") == "x\nb:1\n"
    assert "abcdefgh1234" not in str(repo.stored())
    assert url in repo.spec("a").secrets
