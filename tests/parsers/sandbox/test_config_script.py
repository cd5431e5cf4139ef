import json
import subprocess
from pathlib import Path

from runeya.parsers.sandbox.config_script import evaluate_script
from support.programs import require

PATHS = """
const path = require("path");
const all = ["", ".", "..", "/", "a", "a/", "/a/b.c.js", "../a/./b/..", ".env", "a//b/"];
const results = all.flatMap((a) => [
  path.normalize(a), path.dirname(a), path.basename(a), path.extname(a),
  ...all.flatMap((b) => [path.join(a, b), path.resolve(a, b), path.relative(a, b)]),
]);
"""


def test_path_answers_as_nodes_does():
    script = f"{PATHS}console.log(JSON.stringify(results))"
    real = subprocess.check_output([require("node"), "-e", script], cwd="/usr")
    ours = evaluate_script(f"{PATHS}module.exports = results", Path("/usr/config.js"))
    assert ours.plain == json.loads(real)


def test_a_script_sees_no_real_variable_and_its_reads_are_reported(monkeypatch):
    monkeypatch.setenv("WORD", "real")
    result = evaluate_script("exports.a = `${process.env.WORD}`", Path("/config.js"))
    assert (result.plain, result.traced) == ({"a": "undefined"}, {"a": "\ue000WORD\ue001"})
    assert result.variables == ["WORD"]
