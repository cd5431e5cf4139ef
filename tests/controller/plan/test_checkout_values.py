import json
import random
import re
import subprocess

import pytest

from runeya.controller.plan.checkout_values import database_name
from runeya.controller.plan.plan import make_plan
from runeya.controller.state.checkouts.naming import CheckoutName, dns_label
from runeya.controller.state.store.state_store import StateStore
from runeya.core.paths import DataDir
from support.git import git

BRANCH = "fix/$(id);'a\"`b`"


@pytest.fixture
def trees(tmp_path):
    main, tree = tmp_path / "shop", tmp_path / "Fix cart"
    git(tmp_path, "init", "shop")
    git(main, "commit", "--allow-empty", "-m", "Begin")
    git(main, "worktree", "add", "-b", BRANCH, tree)
    (tree / ".runeya").mkdir()
    return main, tree


def planned(root, **service):
    (root / ".runeya/services.json").write_text(json.dumps([{"name": "a", **service}]))
    store = StateStore(DataDir(root / ".runeya"))
    return next(iter(make_plan(store, store.load()).units.values()))


def test_a_checkouts_values_stay_text_in_any_quotes_of_a_shell_command(trees):
    _, tree = trees
    words = "{{checkout.name}} {{checkout.dbName}} {{checkout.root}}/x"
    words += " {{checkout.branch}} \"a {{checkout.branch}}\" 'b {{checkout.branch}}'"
    for shell in (True, False):
        argv = planned(tree, command=f"printf '%s\\n' {words}", shell=shell).spec.argv
        assert subprocess.check_output(argv, text=True).splitlines() == [
            *("fix-cart", "shop_fix_cart", f"{tree.resolve()}/x"),
            *(BRANCH, f"a {BRANCH}", f"b {BRANCH}"),
        ]
    assert "checkout.name" in planned(tree, command="echo {{checkout.nmae}}").problem.fix


def test_only_an_ignored_env_file_that_a_worktree_lacks_is_the_main_checkouts(trees):
    main, tree = trees
    (main / ".env").write_text("FROM=main")
    service = {"command": "true", "envFiles": [".env"]}
    assert "does not exist" in planned(tree, **service).problem.message
    (tree / ".gitignore").write_text(".env")
    assert planned(tree, **service).spec.env["FROM"] == "main"
    (tree / ".env").write_text("FROM=own")
    assert planned(tree, **service).spec.env["FROM"] == "own"


def test_any_names_give_distinct_database_names_that_need_no_quotes():
    rng = random.Random(1)
    labels = {dns_label("".join(rng.choices("a9-é_ B", k=rng.randint(1, 70)))) for _ in range(300)}
    names = {database_name(CheckoutName("9" * 40, label)) for label in labels}
    assert len(names) == len(labels)
    assert all(re.fullmatch(r"[a-z][a-z0-9_]{0,57}", name) for name in names)


def test_a_shared_service_belongs_to_the_main_checkout_as_does_its_container(trees):
    main, tree = trees
    spec = planned(tree, image="postgres", shared=True, env={"IN": "{{checkout.name}}"}).spec
    assert (spec.cwd, spec.env["IN"], spec.container.owner) == (str(main.resolve()), "shop", "shop")
