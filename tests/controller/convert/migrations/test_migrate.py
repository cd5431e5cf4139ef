import json
import shutil
import tarfile
from pathlib import Path

import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.convert.migrations.migrate import STEPS, migrate
from runeya.controller.state.store.layout import COMMITTED_FILES, SCHEMA_VERSION
from support.faults import prove_all_or_nothing, prove_on_a_full_disk

FIXTURES = Path(__file__).parents[3] / "fixtures"


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def lay(files, fixture):
    shutil.copytree(FIXTURES / fixture, files.path, dirs_exist_ok=True)


def test_a_step_leads_from_every_older_version():
    assert list(STEPS) == list(range(1, SCHEMA_VERSION))


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_version_that_is_valid_is_adopted_as_it_is(files, version):
    lay(files, f"version{version}")
    services = files.file("services").read_bytes()
    assert "runeya migrate" in files.json("check")["warnings"][0]
    done = files.json("migrate")
    assert (len(done["steps"]), done["written"]) == (3 - version, ["schema-version.json"])
    assert files.read("schema-version") == {"version": 3} and Path(done["backup"]).is_file()
    assert files.file("services").read_bytes() == services
    assert files.json("check") == {"valid": True, "errors": [], "warnings": []}


def test_an_older_version_that_is_not_valid_and_a_newer_one_are_refused(files):
    lay(files, "version2")
    files.write(services=[{"name": "web", "exec": "npm start"}])
    error = files.fails("migrate")
    assert error.exit_code == 2 and "version 2" in str(error) and "command is missing" in str(error)
    files.write(services=[service("web")], **{"schema-version": {"version": 4}})
    assert "Upgrade" in str(files.fails("migrate"))


def test_a_newer_version_is_refused_even_beside_a_single_project(files):
    lay(files, "single-project")
    files.write(**{"schema-version": {"version": 99}})
    for command in ("migrate", "status", "env set A=1", "backup create", "memory list"):
        assert "Upgrade" in str(files.fails(*command.split()))
    assert (files.path / "project.json").exists() and files.read("schema-version")["version"] == 99


def test_listing_commands_point_to_migrate_and_backups_work_all_the_same(files):
    lay(files, "single-project")
    for command in ("events", "memory list"):
        assert "runeya migrate" in str(files.fails(*command.split()))
    for command in ("create", "list", "show"):
        assert "runeya migrate" in files.run("backup", command).stderr


@pytest.mark.parametrize("schema", [None, '{"version": 1}', '{"version": 3}', "?"])
def test_other_commands_point_from_a_single_project_to_migrate(files, schema):
    lay(files, "single-project")
    files.write(**{"schema-version": schema} if schema else {})
    for command in ("init", "status", "logs", "env set A=1", "key rotate", "key export"):
        error = files.fails(*command.split())
        assert error.exit_code == 2 and "runeya migrate" in str(error)
    assert "runeya migrate" in files.json("check")["errors"][0]["fix"]
    migrate(files.store)
    assert files.read("schema-version") == {"version": 3}


def test_a_single_project_is_converted_and_keeps_what_is_unknown(files):
    lay(files, "single-project")
    (files.path / ".gitignore").write_text("mine")
    before, old = files.snapshot(), files.read("services")
    rehearsal = files.json("migrate", "--dry-run")
    assert files.snapshot() == before
    done = files.json("migrate")
    assert done == rehearsal | {"dryRun": False, "backup": done["backup"]}
    with tarfile.open(done["backup"]) as archive:
        saved = {Path(m.name).name: archive.extractfile(m).read() for m in archive if m.isfile()}
    assert all(saved[path.name] == before[path] for path in before if path.suffix == ".json")

    assert files.json("check") == {"valid": True, "errors": [], "warnings": []}
    stack, (project,) = files.store.load(), files.read("projects")
    api, worker = stack.services
    assert (api.id, api.project_id, api.shell) == (old[0]["id"], project["id"], True)
    assert (api.command, worker.command) == ("node server.js && echo done", "node worker.js")
    assert [(each.label, each.command) for each in api.shortcuts] == [
        ("Seed", "node seed.js"),
        ("npm test", "npm test"),
    ]
    assert (api.restart_strategy, worker.restart_strategy) == ("on-failure", "none")
    assert files.plan()["worker"].spec.env["EMPTY"] == ""
    assert (project["orgId"], project["x-unconverted"]) == ("org-7", [old[2]])
    assert not files.file("project").exists()
    assert {"mine", "/backups/"} < set((files.path / ".gitignore").read_text().splitlines())

    after = files.snapshot()
    assert "nothing to do" in files.run("migrate").stdout and files.snapshot() == after
    files.run("service", "set", "api", "description=Edited")
    kept = files.read("services")
    assert (kept[0]["orgId"], kept[0]["runner"], kept[1]["orgId"]) == ("org-7", "native", "")
    files.write(services=[kept[0] | {"autostrat": False}])
    (warning,) = files.json("check")["warnings"]
    assert "autostrat" in warning


def test_a_conversion_that_would_be_invalid_is_refused_with_the_reason(files):
    lay(files, "single-project")
    files.write(services=[files.read("services")[0] | {"ports": [70000]}])
    assert "service 'api': ports" in str(files.fails("migrate"))
    files.write(project='{"serviceIds": [\n<<<<<<< HEAD\n')
    assert "project.json, line 2: there are merge conflict" in str(files.fails("migrate"))


def test_old_services_that_a_merge_brings_are_converted_and_a_stray_file_is_not(files):
    files.write(projects=[{"name": "shop"}], project={"name": "notes"}, services=[service("a")])
    assert not migrate(files.store).steps
    files.file("project").unlink()
    files.write(services=[service("a"), {"name": "b", "commands": [{"command": "run b"}]}])
    assert "runeya migrate" in files.refusal()
    migrate(files.store)
    assert [each.command for each in files.store.load().services] == ["run", "run b"]


@pytest.mark.parametrize("fault", ["each call", "a full disk"])
def test_it_is_all_or_nothing_and_never_without_a_backup(tmp_path, monkeypatch, fault):
    disk = tmp_path / "disk"
    files = StateFiles(disk, monkeypatch)
    monkeypatch.chdir(tmp_path)

    def prepare():
        shutil.rmtree(files.path, ignore_errors=True)
        lay(files, "single-project")

    def observe():
        state = {name: files.store.folder.read(name) for name in ("project.json", *COMMITTED_FILES)}
        assert state["project.json"] or list(files.path.glob("backups/[!.]*"))
        return {name: content and json.loads(content) for name, content in state.items()}

    proof = (prepare, lambda: migrate(files.store), observe)
    recover = files.store.folder.finish_interrupted_write
    if fault == "each call":
        assert prove_all_or_nothing(*proof, recover) > 20
    else:
        assert prove_on_a_full_disk(disk, *proof, recover, size="512k") > 3
