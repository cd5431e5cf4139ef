import pytest

SCRIPT = "ecosystem.config.js"


def test_an_app_keeps_pm2s_defaults_and_its_own_settings(repo):
    apps = [
        {"script": "src/api.js", "node_args": "--inspect", "args": "-a 'b c'", "watch": ["src"]},
        {"name": "job", "script": "job.py", "autorestart": False, "cron_restart": "0 * * * *"},
        {"name": "ui", "script": "npm run dev", "cwd": "ui", "max_memory_restart": "1G"},
    ]
    api, job, ui = repo.preview("pm2.json", {"apps": apps}).values()
    assert (api["name"], api["command"]) == ("api", "node --inspect src/api.js -a 'b c'")
    assert (api["restartStrategy"], api["stopSignal"], api["stopTimeoutMs"]) == (
        "always",
        "SIGINT",
        1600,
    )
    assert api["watch"] == ["src/**", "!node_modules/**"]
    assert (job["command"], job["kind"], job["schedule"]) == ("python3 job.py", "task", "0 * * * *")
    assert (ui["command"], ui["shell"], ui["cwd"]) == ("npm run dev", True, "ui")
    assert "not carried over from 'ui': max_memory_restart" in repo.warnings


def test_yaml_values_are_what_pm2s_parser_makes_of_them(repo):
    env = "{A: no, B: 22:22, C: 010, D: 1.10, E: '1.10', F: True, G: 0x10}"
    app = repo.preview("pm2.yml", f"apps:\n  - script: a.sh\n    env: {env}")["a"]
    assert list(app["env"].values()) == ["no", "22:22", "10", "1.1", "1.10", "true", "16"]


def test_the_replicas_of_a_cluster_get_a_port_each(repo):
    app = {"name": "a", "script": "printenv", "args": "PORT NODE_APP_INSTANCE", "instances": "2"}
    repo.take("pm2.json", [app | {"exec_mode": "cluster", "env": {"PORT": 3000}}])
    assert repo.printed("a.2") == "3001\n1\n"
    assert "can't share a port" in repo.warnings


def test_a_script_keeps_its_variables_and_names_no_path_of_this_clone(repo, monkeypatch):
    monkeypatch.setenv("REGION", "from-the-shell")
    repo.write(".env", "NAME=filed\n")
    app = repo.take(
        SCRIPT,
        """
        require("dotenv").config();
        const path = require("node:path");
        module.exports = { apps: [{
          name: "a", script: "echo", args: ["-", process.env.WORD || "none"],
          cwd: path.join(__dirname, "x", "..", "api"),
          env: {
            ...process.env,
            DATA: path.resolve(__dirname, "data"),
            WHERE: `in ${process.env.REGION}`,
            WHO: process.env.NAME,
            PORT: process.env.PORT || 3000,
            LIST: ["a", process.env.NAME],
            MODE: process.env.CI ? "ci" : "dev",
          },
        }] };
        """,
        exported=["REGION"],
    )["a"]
    env = {"DATA": "../data", "WHERE": "in {{REGION}}", "WHO": "{{NAME}}", "PORT": "3000"}
    assert (app["cwd"], app["env"]) == ("api", env | {"MODE": "dev", "LIST": '["a","{{NAME}}"]'})
    assert repo.env("a", REGION="eu")["WHO"] == "filed"
    assert [repo.printed("a", REGION="", **w) for w in ({}, {"WORD": "x"})] == ["- none\n", "- x\n"]
    assert "computes from CI" in repo.warnings


def test_an_extension_in_capitals_is_the_same_format(repo):
    assert list(repo.preview("PM2.YML", "apps:\n  - script: a.js")) == ["a"]


def test_a_name_made_from_a_command_holds_none_of_its_secrets(repo):
    assert list(repo.preview("pm2.json", [{"script": "API_TOKEN=abcdefgh ./run x"}])) == ["run"]


def test_a_json_file_may_be_javascript_as_for_pm2(repo):
    assert list(repo.preview("pm2.json", "{apps: [{script: 'a.js'}]}")) == ["a"]


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("\nconst fs = require('fs');", "line 2: require('fs') is not available"),
        ("\n\nmodule.exports = {apps: [}", "line 3: SyntaxError"),
        ("while (true) {}", "ran for too long"),
        ("const all = []; for (;;) all.push(new ArrayBuffer(2 ** 28));", "too much memory"),
        ("let a = [1]; for (let i = 0; i < 40; i++) a = [a, a]; exports.apps = a;", "of 4 MiB"),
    ],
)
def test_a_script_that_goes_too_far_gets_a_clear_message(repo, code, complaint):
    assert complaint in repo.refusal(SCRIPT, code.encode())
