"""Imported stacks, really run."""

import json
import os
import pty
import subprocess
import sys
import urllib.request

import pytest

from support.checkout import RUNEYA
from support.programs import PYTHON, free_port, require
from support.waiting import until

SERVER = f"{PYTHON} -S -m http.server --bind 127.0.0.1"


def write(checkout, name, content):
    (checkout.root / name).write_text(content if isinstance(content, str) else json.dumps(content))


def fetch(port, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/{path}", timeout=60) as response:
        return response.read().decode()


def until_printed(checkout, *lines):
    until(lambda: set(lines) <= set(checkout.output().splitlines()), what=checkout.output)


def test_up_yes_runs_a_procfile_after_its_release(checkout):
    port = free_port()
    write(checkout, ".env", f"PORT={port}\nWORD=released\n")
    write(checkout, "Procfile", f"web: {SERVER} $PORT\nrelease: echo $WORD > done.txt\n")
    checkout.up("--yes")
    assert fetch(port, "done.txt") == "released\n"


def test_up_with_no_terminal_shows_what_it_found_and_runs_and_writes_nothing(checkout):
    write(checkout, "Procfile", "web: touch ran\n")
    done = checkout.up(code=2, stdin="y\n")
    assert "touch ran" in done.stdout
    assert "runeya up --yes" in done.stderr
    assert os.listdir(checkout.root) == ["Procfile"]


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"n\n", 1)])
def test_up_on_a_terminal_runs_what_it_found_only_if_the_user_agrees(checkout, answer, code):
    write(checkout, "Procfile", "release: touch ran\n")
    ours, theirs = pty.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs, "rb") as terminal:
        keyboard.write(answer)
        streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL}
        done = subprocess.run([RUNEYA, "up", "-d"], cwd=checkout.root, env=checkout.env, **streams)
    assert done.returncode == code
    assert (checkout.root / "ran").exists() == checkout.data.exists() == (code == 0)


def test_a_dry_run_prints_json_and_writes_nothing(checkout):
    write(checkout, "stack.txt", "web: ./web --password hunter22\n")
    shown = checkout.json("import", "stack.txt", "--format", "procfile", "--dry-run")
    assert list(shown) == ["services", "warnings"]
    assert shown["services"][0]["command"] == './web --password "${IMPORTED_PASSWORD}"'
    assert os.listdir(checkout.root) == ["stack.txt"]


def test_a_package_runs_its_dev_script(checkout):
    require("npm")
    checkout.env |= {"npm_config_update_notifier": "false", "npm_config_logs_max": "0"}
    write(checkout, "package.json", {"name": "shop", "scripts": {"dev": "echo hi; sleep 600"}})
    checkout.run("import")
    checkout.up()
    until_printed(checkout, "hi")


def test_a_process_compose_stack_starts_in_order_and_masks_its_secret(checkout):
    port = free_port()
    processes = {
        "page": {"command": "echo ${WORD:-plain} > page.txt"},
        "web": {
            "command": f"{SERVER} {{{{.WEB}}}}",
            "depends_on": {"page": {"condition": "process_completed_successfully"}},
            "readiness_probe": {"http_get": {"port": "{{.WEB}}", "path": "/page.txt"}},
        },
        "once": {
            "command": "echo key $$API_KEY",
            "environment": ["API_KEY=abcdefgh1234"],
            "depends_on": {"web": {"condition": "process_healthy"}},
        },
    }
    write(checkout, "process-compose.yaml", {"vars": {"WEB": port}, "processes": processes})
    checkout.run("import")
    checkout.up(env={"WORD": "later"})
    assert fetch(port, "page.txt") == "later\n"
    until_printed(checkout, "key ********")


def test_a_pm2_app_runs_its_instances_and_is_stopped_by_sigint(checkout):
    source = """
        import os, signal, sys, time
        number = os.environ["NODE_APP_INSTANCE"]
        signal.signal(signal.SIGINT, lambda *_: sys.exit(open("bye" + number, "w").close()))
        print(os.environ["WORD"], number)
        time.sleep(600)
    """
    checkout.script("app.py", source)
    write(
        checkout,
        "ecosystem.config.cjs",
        f"""module.exports = {{apps: [{{script: __dirname + "/app.py", instances: 2,
          interpreter: {json.dumps(sys.executable)}, kill_timeout: 60000,
          env: {{WORD: process.env.GREETING}}}}]}}""",
    )
    checkout.run("import", env={"GREETING": "early"})
    checkout.up(env={"GREETING": "late"})
    until_printed(checkout, "late 0", "late 1")
    checkout.run("down")
    assert sorted(path.name for path in checkout.root.glob("bye*")) == ["bye0", "bye1"]


def test_a_supervisord_program_gets_the_variables_of_the_start(checkout):
    command = 'sh -c "echo %(program_name)s %(ENV_WORD)s $OWN; sleep 600"'
    write(checkout, "supervisord.conf", f'[program:a]\ncommand={command}\nenvironment=OWN="own"\n')
    checkout.run("import", env={"WORD": "early"})
    checkout.up(env={"WORD": "late"})
    until_printed(checkout, "a late own")
