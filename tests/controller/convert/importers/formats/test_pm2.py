import os
import shutil

import pytest

from runeya.core.fswatch.globs import selections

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
    assert api["watch"] == ["src/**", "!.*", "!node_modules"]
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
    env = {
        "DATA": "../data",
        "WHERE": "in {{REGION:-}}",
        "WHO": "{{NAME}}",
        "PORT": "{{PORT:-3000}}",
    }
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
        ("\nrequire('fs').statSync('.');", "line 2: require('fs').statSync is not available"),
        ("\n\nmodule.exports = {apps: [}", "line 3: SyntaxError"),
        ("while (true) {}", "ran for too long"),
        ("const all = []; for (;;) all.push(new ArrayBuffer(2 ** 28));", "too much memory"),
        ("let a = [1]; for (let i = 0; i < 40; i++) a = [a, a]; exports.apps = a;", "of 4 MiB"),
    ],
)
def test_a_script_that_goes_too_far_gets_a_clear_message(repo, code, complaint):
    assert complaint in repo.refusal(SCRIPT, code.encode())


def test_a_script_may_use_os_and_import_what_it_never_calls(repo):
    code = """
        import { readFileSync } from "node:fs";
        const os = require("os");
        export default {apps: [{name: "a", script: "printenv", args: "CACHE",
          instances: os.cpus().length + 1, env: {CACHE: os.homedir() + "/cache"}}]};
    """
    assert repo.take(SCRIPT, code)["a"]["replicas"] == os.cpu_count() + 1
    assert repo.printed("a.1", HOME="/home/x") == "/home/x/cache\n"


@pytest.mark.parametrize(("options", "winner"), [("", "shell"), ("{override: true}", "a$b")])
def test_dotenv_keeps_its_dialect_and_its_precedence(repo, options, winner):
    repo.write(".env", "A=a$b#note\nno assignment\n")
    repo.take(SCRIPT, f'require("dotenv").config({options}); exports.apps = [{{script: "a.js"}}]')
    assert (repo.env("a")["A"], repo.env("a", A="shell")["A"]) == ("a$b", winner)


def test_a_script_that_is_no_file_is_found_on_the_path(repo):
    repo.write("bin/tool", "echo ran $1")
    (repo.root / "bin/tool").chmod(0o755)
    npm = {"script": "npm", "args": "--version", "interpreter": "node"}
    services = repo.take("pm2.json", [npm, {"script": "tool", "args": "x", "interpreter": "sh"}])
    assert services["npm"]["command"] == "npm --version"
    assert repo.printed("tool", PATH=f"{repo.root}/bin:/bin") == "ran x\n"


def test_cron_runs_an_app_that_ends_and_restarts_one_that_stays(repo):
    cron = {"cron_restart": "*/5 * * * *"}
    apps = [{"script": "tidy.js", "stop_exit_codes": [0]} | cron, {"script": "api.js"} | cron]
    tidy, api, timer = repo.take("pm2.json", apps).values()
    assert (tidy["kind"], tidy["schedule"], tidy["autostart"]) == ("task", "*/5 * * * *", True)
    assert "schedule" not in api
    assert (timer["command"], timer["schedule"]) == ("runeya restart api", "*/5 * * * *")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_an_app_can_say_that_it_is_ready(repo):
    repo.write("api.js", 'process.send("ready")')
    api = repo.take("pm2.json", [{"script": "api.js", "wait_ready": True}])["api"]
    assert repo.printed("api", PATH=os.environ["PATH"]) == api["healthCheck"]["pattern"] + "\n"


@pytest.mark.parametrize(
    ("fields", "selected"),
    [
        ({"watch": True}, "a.js dist/main.js src/b.js Makefile"),
        ({"watch": ["dist", "*.js", "Makefile"]}, "a.js dist/main.js Makefile"),
        ({"watch": True, "ignore_watch": ["src", "*.js"]}, "dist/main.js .env dist/.x Makefile"),
    ],
)
def test_watch_covers_what_git_ignores_and_by_default_no_dotfile(repo, fields, selected):
    repo.write("Makefile", "")
    repo.take("pm2.json", [{"script": "a.js"} | fields])
    spec, files = repo.spec("a"), "a.js dist/main.js src/b.js .env dist/.x Makefile"
    ((place, selection),) = selections(spec.cwd, spec.watch, spec.watch_ignored).items()
    assert not place.ignoring
    assert list(filter(selection.selects, files.split())) == selected.split()


def test_each_env_block_is_an_environment_with_its_secrets_encrypted(repo):
    production = {"MODE": "live", "API_TOKEN": "abcdefgh1234"}
    app = {"script": "a.js", "env": {"MODE": "dev", "B": "b"}, "env_production": production}
    repo.take("pm2.json", [app])
    stored = repo.stored()
    assert repo.env("a")["MODE"] == "dev"
    assert "abcdefgh1234" not in str(stored)
    assert repo.job("pm2.json").carry_out().changes == ["unchanged"]
    repo.write(".runeya/local.private.json", {"activeEnvironment": "production"})
    assert repo.env("a").items() >= (production | {"B": "b"}).items()


def test_max_instances_follow_the_machine_that_runs_them(repo, monkeypatch):
    assert repo.take("pm2.json", [{"script": "a.js", "instances": "max"}])["a"]["replicas"] == "max"
    monkeypatch.setattr(os, "cpu_count", lambda: 5)
    assert repo.store.load().services[0].replicas == 5
