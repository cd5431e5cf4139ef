import json

import pytest

from runeya.controller.state.edits.agents import place_service
from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.edits.services import (
    add_personal_service,
    add_service,
    remove_services,
    set_service,
)
from runeya.controller.state.store.state_store import StateStore
from runeya.core.errors import RuneyaError
from runeya.core.paths import DataDir


@pytest.fixture
def store(tmp_path):
    (home := tmp_path / ".runeya").mkdir()
    (home / "services.json").write_text(json.dumps([{"name": "db", "command": "db"}]))
    (home / "projects.json").write_text(json.dumps([{"name": "shop", "defaults": {"cwd": "app"}}]))
    (store := StateStore(DataDir(home))).seed()
    add_personal_service(store, {"name": "mine", "command": "mine", "dependsOn": ["db"]})
    return store


def test_a_personal_service_is_edited_like_any_other_and_stays_out_of_committed_files(store):
    set_service(store, "mine", {"env.MODE": "x"})
    set_secret(store, "mine", "TOKEN", "s3cret-value")
    set_service(store, "db", {"name": "postgres"})
    add_service(store, {"name": "api", "command": "api"})
    mine = store.load().service("mine")
    assert (mine.cwd, mine.env, mine.depends_on[0].service) == ("app", {"MODE": "x"}, "postgres")
    assert "mine" not in (store.data.path / "services.json").read_text()
    assert "s3cret-value" not in (store.data.path / "local.private.json").read_text()
    remove_services(store, ["mine", "postgres"])
    assert [service.name for service in store.load().services] == ["api"]


def test_a_shared_service_can_not_depend_on_a_personal_one(store):
    with pytest.raises(RuneyaError, match="is personal"):
        add_service(store, {"name": "api", "command": "api", "dependsOn": ["mine"]})


def test_a_temporary_service_is_replaced_by_name_and_forgotten(store):
    for command in ("one", "two"):
        add_personal_service(store, {"name": "tunnel", "command": command}, temporary=True)
    assert [s.command for s in store.load().services] == ["db", "mine", "two"]
    store.forget_temporary_services()
    assert [s.name for s in store.load().services] == ["db", "mine"]


def test_a_personal_sync_follows_a_rename_and_ends_with_the_placement(store):
    place_service(store, "db", "local", sync=True)
    set_service(store, "db", {"name": "postgres"})
    assert (stack := store.load()).syncs(stack.service("postgres"))
    place_service(store, "postgres", None)
    assert not (stack := store.load()).syncs(stack.service("postgres"))
