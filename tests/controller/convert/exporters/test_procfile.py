import re
import subprocess

import pytest

from support.exporting import AwkwardStack, Exportable
from support.programs import PYTHON, free_port, require


def lines_of(text):
    """As honcho reads them."""
    entries = (re.fullmatch(r"(\w+): (.+)", line) for line in text.splitlines())
    return {entry[1]: entry[2] for entry in entries if entry}


@pytest.mark.parametrize("seed", range(4))
def test_awkward_texts_arrive_as_they_were_written(tmp_path, seed):
    awkward = AwkwardStack(tmp_path, seed)
    exporter = awkward.repository.exporter("procfile")
    secrets = exporter.secret_files()["secrets.sh"]
    for line in lines_of(exporter.files()["Procfile"]).values():
        shell = ("/bin/sh", "/bin/bash")[seed % 2]
        subprocess.run([shell], input=(secrets + line).encode(), cwd=tmp_path, check=True)
    awkward.assert_arrived()


def test_a_task_runs_once_after_what_it_needs_and_before_all_that_need_it(tmp_path):
    require("curl")
    serve = f"{PYTHON} -m http.server --bind 127.0.0.1 {{{{port}}}}"
    stack = Exportable(tmp_path).services(
        {"name": "b", "command": "echo b >>log", "shell": True, "dependsOn": ["a", "seed"]},
        {"name": "seed", "command": "echo seed >>log", "shell": True, "kind": "task"},
        {"name": "a", "command": f"echo a >>log; exec {serve}", "shell": True, "dependsOn": "seed"}
        | {"ports": [free_port()], "healthCheck": {"path": "/log", "expectedStatus": [200, 204]}},
    )
    lines = lines_of(stack.text("procfile"))
    assert list(lines) == ["a", "b"]
    b, a = (subprocess.Popen(lines[name], shell=True, cwd=tmp_path) for name in "ba")
    try:
        assert b.wait(120) == 0
    finally:
        for process in (a, b):
            process.kill()
            process.wait()
    assert (tmp_path / "log").read_text().split() == ["seed", "a", "b"]


def test_import_reads_back_what_export_wrote(tmp_path):
    again = Exportable(tmp_path / "again")
    short = Exportable(tmp_path / "short").services(
        {
            "name": "my web",
            "command": """sh -c 'printf "%s|" "$A" "$PORT" "${PWD##*/}" "$0"' '$x'""",
        }
        | {"env": {"A": "it's\n${B} {{port}} é"}, "ports": [4000], "cwd": "a b", "replicas": 2}
    )
    (again.root / "a b").mkdir(parents=True)
    assert list(again.take("Procfile", short.text("procfile"))) == ["my_web_1", "my_web_2"]
    assert again.printed("my_web_2") == "it's\n${B} 4001 é|4001|a b|$x|"
