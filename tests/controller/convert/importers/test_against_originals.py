"""The same file, run by its own tool and imported, gives its command the same surroundings."""

import json
import random
import subprocess
import sys

import pytest

from runeya.controller.state.config.dotenv import parse_dotenv
from runeya.controller.state.models.process_fields import EnvDialect

SHELL = {"PATH": "/usr/bin:/bin", "T_SHELL": "from the shell", "T_BOTH": "shell"}
REPORT = """
    import json, os, sys
    env = {k: v for k, v in os.environ.items() if k.startswith("T_") or k == "PORT"}
    print("REPORT", json.dumps([sys.argv[1:], os.getcwd(), env]), flush=True)
"""


def reported(output):
    return json.loads(output.partition("REPORT")[2].splitlines()[0])


def imported(repo, name):
    spec, env = repo.spec(name), SHELL | repo.env(name, **SHELL)
    return reported(subprocess.check_output(spec.argv, cwd=spec.cwd, env=env, text=True))


def test_a_procfile_means_what_it_means_to_honcho(repo):
    pytest.importorskip("honcho")
    repo.write("report.py", REPORT)
    repo.write("requirements.txt", "honcho")
    repo.write(".env", "PORT=4000\nT_BOTH=file\nT_A=ab$cd 9 # note\nexport T_B=1\nT_C='x\\ny'\n")
    repo.take("Procfile", f"a: {sys.executable} report.py $T_SHELL '$T_A' \"$T_A\" $PORT")
    honcho = [sys.executable, "-m", "honcho", "start"]
    output = subprocess.check_output(honcho, cwd=repo.root, env=SHELL, text=True)
    assert imported(repo, "a") == reported(output)


def test_any_line_of_an_env_file_is_read_as_honcho_reads_it():
    environ, chance = pytest.importorskip("honcho.environ"), random.Random(16)
    pieces = ["a", " ", "#", "$B", "=", "\\n", "'x y'", '"\\"q"', "é", "/", "''"]
    for _ in range(500):
        line = chance.choice(["A=", " A = ", "export A="]) + "".join(chance.choices(pieces, k=4))
        ours = {each.key: each.text for each in parse_dotenv(line, "", EnvDialect.HONCHO)}
        assert ours == environ.parse(line), line


def test_a_program_means_what_it_means_to_supervisord(repo):
    pytest.importorskip("supervisor")
    repo.write("app/report.py", REPORT + "    os.environ.get('END') and os.kill(os.getppid(), 15)")
    text = f"""
        [supervisord]
        environment=T_BOTH="shared",T_A="a,b"
        [program:a]
        command={sys.executable} report.py %(ENV_T_SHELL)s "%(ENV_T_SHELL)s" '$T_A' 100%% ; note
        directory=%(here)s/app
        environment=T_NAME="%(program_name)s",T_B=1
        stdout_logfile=%(here)s/out
    """
    repo.take("supervisord.conf", text)
    supervisord = [sys.executable, "-m", "supervisor.supervisord", "-nc", "supervisord.conf"]
    env = SHELL | {"END": "1", "TMPDIR": str(repo.root)}
    subprocess.run(supervisord, cwd=repo.root, env=env, check=True, stdout=subprocess.DEVNULL)
    assert imported(repo, "a") == reported((repo.root / "out").read_text())
