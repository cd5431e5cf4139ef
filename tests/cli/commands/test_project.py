import pytest
from fixtures.state_files import StateFiles, service


@pytest.fixture
def files(tmp_path, monkeypatch):
    return StateFiles(tmp_path, monkeypatch)


def test_the_first_project_added_does_not_move_existing_services(files):
    files.write(services=[service("a")])
    before = files.plan()["a"].unit
    files.run("project", "add", "shop")
    assert files.plan()["a"].unit == before
    assert [p["name"] for p in files.json("project", "list")] == ["default", "shop"]


def test_a_rename_keeps_ids_and_references(files):
    files.write(
        projects=[{"name": "shop"}],
        services=[service("a", projectId="shop"), service("b", dependsOn=["shop/a"])],
    )
    before = files.plan()["a"].unit.id
    files.run("project", "set", "shop", "--name", "store")
    plan = files.plan()
    assert (plan["b"].unit.needs[0].unit, plan["a"].unit.project) == (before, "store")


def test_only_an_empty_project_is_removed(files):
    files.write(projects=[{"name": "shop"}, {"name": "idle"}], services=[service("a")])
    assert "runeya service rm a" in files.fails("project", "rm", "shop").fix
    files.run("project", "rm", "idle")
    assert files.read("projects") == [{"name": "shop"}]


def test_adding_the_project_that_a_service_names_fixes_the_stack(files):
    files.write(services=[service("a", projectId="shop")])
    assert "runeya project add shop" in files.refusal()
    files.run("project", "add", "shop")
    assert files.plan()["a"].unit.project == "shop"
