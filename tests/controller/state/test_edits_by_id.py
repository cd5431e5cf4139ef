import pytest
from fixtures.state_files import StateFiles, service

from runeya.controller.state.edits import environments, projects, secrets, services
from runeya.controller.state.edits.parsers import remove_parser, set_parser
from runeya.controller.state.edits.undo import undo


@pytest.fixture
def files(tmp_path, monkeypatch):
    files = StateFiles(tmp_path, monkeypatch)
    files.write(
        projects=[{"name": "shop", "defaults": {"healthCheck": {"path": "/up"}}}],
        services=[service("web", ports=[4000])],
        environments=[{"name": "dev"}, {"name": "staging"}],
        settings={"logParsers": [{"name": "tidy", "code": "(raw) => raw"}]},
    )
    return files


def test_an_edit_by_id_is_told_by_name(files):
    store, stack = files.store, files.store.load()
    web, parser = stack.services[0].id, stack.settings.log_parsers[0].id
    staging = stack.environments[1].id
    edits = [
        secrets.set_secret(store, web, "KEY", "hunter2-hunter2"),
        secrets.remove_secret(store, web, "KEY"),
        set_parser(store, parser, {"name": "neat"}),
        remove_parser(store, parser),
        environments.rename_environment(store, staging, "test"),
        environments.remove_environment(store, staging),
        projects.set_project(store, stack.projects[0].id, {"description": "More"}),
    ]
    named = [edit.message.split("'")[1] for edit in edits]
    assert named == ["web", "web", "neat", "neat", "staging", "test", "shop"]


def test_changing_part_of_an_inherited_check_keeps_the_rest(files):
    services.set_service(files.store, "web", {"healthCheck.retries": 5})
    assert files.read("services")[0]["healthCheck"] == {"path": "/up", "retries": 5}


def test_undoing_the_removal_of_the_active_environment_makes_it_active_again(files):
    environments.use_environment(files.store, "staging")
    environments.remove_environment(files.store, "staging")
    assert files.store.load().active_environment.name == "dev"
    undo(files.store)
    assert files.store.load().active_environment.name == "staging"
