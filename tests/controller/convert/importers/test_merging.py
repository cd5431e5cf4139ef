import json

from runeya.controller.state.edits.secrets import set_secret
from runeya.controller.state.edits.services import add_service, set_service

PROCFILE = "web: API_TOKEN=abcdefgh1234 ./web\nworker: ./worker\n"


def test_a_rehearsal_writes_nothing_and_shows_no_secret(repo, private_home):
    services = repo.preview("Procfile", PROCFILE)
    assert services["web"]["envSecrets"] == [{"key": "IMPORTED_API_TOKEN", "value": "********"}]
    assert "abcdefgh1234" not in json.dumps(services) + repo.warnings
    assert [path.name for path in repo.root.iterdir()] == ["Procfile"]
    assert not list(private_home.iterdir())


def test_a_rehearsal_shows_what_is_then_stored(repo):
    shown = repo.preview("Procfile", PROCFILE)["worker"]
    repo.take("Procfile")
    assert shown.items() <= json.loads(repo.stored()["services.json"])[1].items()


def test_importing_twice_changes_no_byte(repo):
    repo.take("Procfile", PROCFILE)
    before = repo.stored()
    repo.take("Procfile")
    assert repo.stored() == before
    assert not repo.warnings


def test_a_changed_source_updates_the_service_and_keeps_its_id(repo):
    before = repo.take("Procfile", PROCFILE)["web"]
    after = repo.take("Procfile", "web: ./web2\n")["web"]
    assert (after["id"], after["command"]) == (before["id"], "./web2")
    assert "'worker' is no longer in Procfile" in repo.warnings
    assert len(repo.store.load().services) == 2


def test_an_edited_service_is_replaced_only_by_force(repo):
    repo.take("Procfile", PROCFILE)
    set_service(repo.store, "worker", {"command": "./mine"})
    set_secret(repo.store, "web", "IMPORTED_API_TOKEN", "my-own-token")
    assert repo.take("Procfile")["worker"]["command"] == "./mine"
    assert repo.env("web")["IMPORTED_API_TOKEN"] == "my-own-token"
    assert "'worker' is kept as it is, since it was edited" in repo.warnings
    assert repo.take("Procfile", force=True)["worker"]["command"] == "./worker"


def test_a_service_written_by_hand_is_kept(repo):
    add_service(repo.store, {"name": "worker", "command": "./mine"})
    assert repo.take("Procfile", PROCFILE)["worker"]["command"] == "./mine"
    assert "did not come from Procfile" in repo.warnings


def test_a_refused_import_leaves_no_folder_and_no_key(repo, private_home):
    apps = [{"name": "a", "script": "a.js", "instances": 2, "env": {"TOKEN": "abcdefgh"}}]
    apps.append({"name": "a.1", "script": "b.js"})
    assert "are named 'a.1'" in repo.refusal("pm2.json", {"apps": apps})
    assert not repo.store.data.path.exists()
    assert not list(private_home.iterdir())


def test_a_bad_service_stops_the_good_ones_too(repo):
    repo.take("Procfile", PROCFILE)
    before = repo.stored()
    assert "Procfile, line 2" in repo.refusal("Procfile", f"new: ./new\nlong: {'x' * 3000}\n")
    assert repo.stored() == before
