"""Each case runs a real program, and the rules read what it printed."""

import re
import shlex
import signal
import socket
import subprocess
import sys

import pytest

from runeya.controller.observe.diagnosis.evidence import Evidence, Holder, Sibling
from runeya.controller.observe.diagnosis.rules import conclude
from runeya.controller.observe.diagnosis.runs import Trouble
from runeya.core.protocol.unit import Unit
from support.programs import free_port, require


def unit(name, **fields):
    return Unit(name, name, name, name, name, "shop", **fields)


@pytest.fixture
def diagnose(tmp_path):
    def run(command, **known):
        program, *rest = shlex.split(command)
        argv = [sys.executable, "-S"] if program == "python" else [require(program)]
        done = subprocess.run(
            [*argv, *rest],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        code = done.returncode
        killer = signal.Signals(-code).name if code < 0 else None
        trouble = Trouble("", 0, True, exit_code=None if killer else code, signal=killer)
        lines = [line for line in done.stdout.splitlines() if line.strip()]
        subject = unit("api", cwd=str(tmp_path))
        return conclude(Evidence(subject, trouble, lines, [program, *rest], **known))

    return run


LIMITED = "import resource as r; r.setrlimit(r.RLIMIT_{0}, ({1}, {1}))"
HOG = "node --max-old-space-size=16 -e 'for(a=[];;)a.push(Array(1e5).fill(1))'"


@pytest.mark.parametrize(
    ("command", "cause", "told"),
    [
        ("sh -c 'no-such-tool --dev'", "command_not_found", "no-such-tool was not"),
        ("bash -c 'no-such-tool --dev'", "command_not_found", "no-such-tool was not"),
        ("sh -c 'exec no-such-tool'", "command_not_found", "no-such-tool was not"),
        ("env no-such-tool", "command_not_found", "no-such-tool was not"),
        ("sh -c 'no-such-tool 2>/dev/null'", "command_not_found", "Code 127"),
        ("sh -c 'touch run.sh; ./run.sh'", "permission_denied", "chmod"),
        ("python -c 'import flask_x'", "missing_module", "module flask_x.*pip install"),
        ("python -m uvicorn_x", "missing_module", "module uvicorn_x"),
        ("""node -e 'require("express-x")'""", "missing_module", "express-x.*npm install"),
        ("""node --input-type=module -e 'import "@a/b"'""", "missing_module", "package @a/b"),
        ("perl -e 'use Not::There'", "missing_module", "Not/There.pm"),
        ("""ruby --disable-gems -e 'require "sinatra_x"'""", "missing_module", "sinatra_x.*bundle"),
        ("node server.js", "missing_file", "server.js does not exist"),
        ("python app.py", "missing_file", "app.py does not exist"),
        ("""python -c 'open("a.toml")'""", "missing_file", "a.toml does not exist"),
        ("sh -c 'sleep\xa01'", "command_not_found", "no-break space.*'sleep\xa01'"),
        ("sh -c 'python app.py\xa0-v'", "missing_file", "no-break space"),
        ("python app.py 'a\xa0b'", "missing_file", "app.py does not exist"),
        ("make serve", "missing_script", "named serve"),
        ("""python -c 'import os; os.environ["DB_URL"]'""", "missing_variable", "set DB_URL="),
        ("sh -uc 'echo $DB_URL'", "missing_variable", "set DB_URL="),
        ("python -c 'def ('", "syntax_error", "does not parse"),
        ("python -m http.server $PORT", "needs_shell", r"'\$PORT'.*shell=true"),
        (HOG, "out_of_memory", "max-old-space-size"),
        ("python -c 'bytes(2**62)'", "out_of_memory", "ran out of memory"),
        (f'python -c \'{LIMITED.format("NOFILE", 3)}; open("x", "w")\'', "system_limit", "ulimit"),
        ("sh -c 'kill -9 $$'", "killed", "does not tell who sent it"),
        ("sh -c 'echo Connection refused; kill $$'", "killed", "SIGTERM"),
        ("sh -c 'true'", "exits_at_once", '"task"'),
        ("python -c 'raise SystemExit(\"the moon is wrong\")'", None, "^None Fix it"),
    ],
)
def test_a_real_failure_gets_its_cause_and_fix(diagnose, command, cause, told):
    found = diagnose(command)
    assert found.cause == cause
    assert re.search(told, f"{found.explanation} {found.fix}")


@pytest.mark.parametrize(
    "command",
    [
        """node -e 'require("net").createServer().listen({}, "127.0.0.1")'""",
        "python -m http.server {} --bind 127.0.0.1",
    ],
)
def test_a_busy_port_that_was_never_declared_is_named_with_its_holder(diagnose, command):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        found = diagnose(command.format(port), holder={port: Holder("nginx", 42)}.get)
    assert f"Port {port} is taken by nginx (pid 42)" in found.explanation
    assert found.fix.endswith("kill 42")


@pytest.mark.parametrize(
    ("command", "sure"),
    [
        ("""node -e 'require("net").connect({}, "127.0.0.1")'""", True),
        ("redis-cli -h 127.0.0.1 -p {} ping", True),
        ("""python -c 'import asyncio as a; a.run(a.open_connection("127.0.0.1", {}))'""", True),
        ("""python -c 'import socket; socket.create_connection(("127.0.0.1", 0+{}))'""", False),
    ],
)
def test_a_refused_connection_names_the_sibling_and_says_how_sure_it_is(diagnose, command, sure):
    port = free_port()
    siblings = [
        Sibling(unit("cache", ports=(1,)), "is not running"),
        Sibling(unit("db", ports=(port,)), "is not running", mentioned=not sure),
    ]
    found = diagnose(command.format(port), siblings=siblings)
    assert (found.cause, found.suspect) == ("connection_refused", "db")
    assert ("may have been" not in found.explanation) == sure
    assert 'Add "db" to the "dependsOn" of api' in found.fix


def test_sigkill_is_put_down_to_memory_only_if_the_kernel_killed_something_meanwhile():
    def cause(kills):
        trouble = Trouble("", 0, True, signal="SIGKILL", memory_kills=kills)
        return conclude(Evidence(unit("api"), trouble)).cause

    assert (cause(0), cause(1)) == ("killed", "out_of_memory")


def test_the_last_error_counts_and_not_one_that_it_got_over(diagnose):
    found = diagnose("""python -uc 'print("Connection refused, retrying"); import flask_x'""")
    assert found.cause == "missing_module"


def test_a_script_that_misses_its_tool_is_told_to_install_its_packages(diagnose, tmp_path):
    (tmp_path / "package.json").write_text('{"scripts": {"dev": "no-such-tool"}}')
    found = diagnose("npm run dev --offline --no-update-notifier")
    assert found.cause == "command_not_found" and found.fix.startswith("Run npm install")
