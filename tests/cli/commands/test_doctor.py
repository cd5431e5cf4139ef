import base64
import json
import os
import socket
import subprocess

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.state.edits.secrets import set_secret
from support.git import git


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(services=[service("api", command="sleep 9", ports=["auto"])])
    set_secret(files.store, "api", "TOKEN", "hunter2")
    git(files.root, "init")
    files.store.seed()
    git(files.root, "add", ".")
    return files


def complaints(files, code=1):
    """By area. It must have changed nothing."""
    before, done = files.snapshot(), files.run("doctor", "--json")
    assert (done.exit_code, files.snapshot()) == (code, before)
    found = {}
    for each in json.loads(done.stdout)["findings"]:
        if each["level"] != "ok":
            assert each["fix"]
            found.setdefault(each["area"], []).append(each)
    return found


def test_a_sound_set_up_has_no_complaint(files):
    assert complaints(files, code=0) == {}
    assert files.run("doctor").stdout.endswith("No problems.\n")


def test_missing_programs_and_folders_and_a_taken_port_are_each_named(files):
    for name, text, mode in [("plain", "", 0o644), ("moved", "#!/gone/python\n", 0o755)]:
        (files.root / name).write_text(text)
        (files.root / name).chmod(mode)
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        services = [
            service("a", command="no-such-tool"),
            service("b", command="A=1 exec no-such-tool --dev", shell=True),
            service("c", command="./plain"),
            service("d", command="./moved"),
            service("e", command="cd x && made-later", shell=True),
            service("f", command="sleep 9", cwd="nowhere", ports=[stranger.getsockname()[1]]),
        ]
        files.write(services=services)
        found = complaints(files)
    assert [each["message"] for each in found.pop("programs")] == [
        "a, b: no-such-tool is not on the PATH.",
        "c: ./plain is not executable.",
        "d: ./moved needs /gone/python, which does not exist.",
    ]
    assert "nowhere does not exist" in found.pop("folders")[0]["message"]
    assert f"(pid {os.getpid()})" in found.pop("ports")[0]["message"]
    assert not found


def test_what_a_task_may_yet_build_is_only_a_warning(files):
    build = service("build", command="true", kind="task")
    files.write(services=[build, service("api", command="./out/api", dependsOn=["build"])])
    assert list(complaints(files, code=0)) == ["programs"]


def test_a_lost_key_is_a_problem(files):
    files.lose_key()
    assert "TOKEN can't be decrypted" in complaints(files)["key"][0]["message"]


def test_an_exposed_key_is_found_even_with_invalid_files_and_the_fixes_work(files):
    git(files.root, "add", "-f", ".runeya/.encryption.key")
    (files.path / ".encryption.key").chmod(0o644)
    files.write(services="{{{")
    found = complaints(files)
    assert list(found) == ["files", "permissions", "git"]
    for area in ("permissions", "git"):
        command = found[area][0]["fix"].removeprefix("Run: ")
        subprocess.run(command, shell=True, check=True, capture_output=True)
    assert list(complaints(files)) == ["files"]
    (files.path / ".gitignore").write_text("!.encryption.key")
    assert "does not ignore .runeya/.encryption.key" in complaints(files)["git"][0]["message"]


def test_a_tracked_copy_of_the_key_is_found_by_its_content(files):
    key = (files.path / ".encryption.key").read_bytes()
    (files.root / "notes.bin").write_bytes(key)
    (files.root / "ci.yml").write_text(f"KEY: {key.hex()}\n")
    (files.root / "b64").write_bytes(base64.b64encode(key))
    (files.root / "innocent").write_bytes(bytes(32))
    git(files.root, "add", ".")
    (found,) = complaints(files)["git"]
    assert found["fix"].endswith("--cached b64 ci.yml notes.bin") and "rotate" in found["message"]
