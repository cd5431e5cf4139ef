import pytest

from runeya.core.fswatch.globs import Place, selections


@pytest.mark.parametrize(
    ("watch", "selected", "left"),
    [
        (["*.py"], "a.py deep/er/a.py", "a.txt node_modules/x/a.py .#a.py"),
        (["src"], "src/a src/b/c", "lib/src/a src/.a.swp src/a~ src/4913 src/a___jb_tmp___"),
        (["./src/*.{ts,js}"], "src/a.ts src/a.js", "src/b/a.ts a.ts"),
        (["src/**", "!*.md", "!src/gen"], "src/a", "src/b/a.md src/gen/a"),
        (["!docs/"], "a b/c", "docs/a"),
        (["."], "a b/c", "b/__pycache__/c.pyc"),
        (["node_modules/mine/**"], "node_modules/mine/a", "node_modules/other/a"),
    ],
)
def test_globs_select_files_from_the_services_folder(tmp_path, watch, selected, left):
    (selection,) = selections(str(tmp_path), watch).values()
    assert list(filter(selection.selects, f"{selected} {left}".split())) == selected.split()


def test_only_folders_that_can_hold_a_match_are_entered(tmp_path):
    (selection,) = selections(str(tmp_path), ["apps/api/**/*.py", "!vendor"]).values()
    folders = ["apps", "apps/api/x", "apps/web", "docs", "apps/api/vendor", "apps/api/node_modules"]
    assert list(filter(selection.may_hold, folders)) == ["apps", "apps/api/x"]


def test_a_glob_may_lead_out_of_the_folder(tmp_path):
    found = selections(str(tmp_path / "api"), ["../common/*.py"])
    assert found[Place(tmp_path.resolve() / "common")].name_of("a.py") == "../common/a.py"
