import random
import shlex

import pytest

SCRIPTS = {"dev:api": "node .", "dev:ui": "vite --port 4000", "dev:ui:css": "sass"}


def split(repo, dev, **scripts):
    return repo.take("package.json", {"name": "all", "scripts": {"dev": dev, **SCRIPTS, **scripts}})


@pytest.mark.parametrize(
    ("dev", "names"),
    [
        ('concurrently -k -n a,b -c red,blue "npm:dev:api" "tsc -w"', "a b"),
        ('concurrently "npm run dev:api" "cd client && npm start" "tsc -w"', "api client tsc"),
        ('concurrently "npm:dev:*(!css)"', "api ui"),
        ("npm-run-all --parallel dev:*", "api ui"),
        ("run-p dev:**", "api ui ui-css"),
        ("npm-run-all dev:api dev:ui", "all"),
        ("concurrently -m 1 a b", "all"),
        ("cd app && concurrently a b", "all"),
        ("concurrently a b | tee log", "all"),
        ('concurrently a "b $npm_package_name"', "all"),
    ],
)
def test_a_script_is_split_only_where_its_meaning_is_kept(repo, dev, names):
    assert list(split(repo, dev)) == names.split()


def test_a_part_keeps_its_port_its_wrapper_the_local_programs_and_the_steps_before(repo):
    repo.write("node_modules/.bin/show", '#!/bin/sh\necho "$MODE" "$@"')
    (repo.root / "node_modules/.bin/show").chmod(0o755)
    dev = "make && MODE=dev concurrently \"cd / && show 'a b'\" npm:dev:ui -n show"
    services = split(repo, dev, predev="clean")
    assert repo.printed("show") == "dev a b\n"
    assert services["predev"]["command"].endswith("npm run predev && make")
    assert (services["ui"]["dependsOn"], services["ui"]["ports"]) == (["predev"], [4000])


def test_any_quoted_commands_come_out_as_they_went_in(repo):
    chance = random.Random(16)
    for _ in range(30):
        commands = [f"{p} " + "".join(chance.choices("a '\";|&#*", k=8)) + "z" for p in "xy"]
        package = {"scripts": {"dev": shlex.join(["concurrently", "-n", "x,y", *commands])}}
        services = repo.preview("package.json", package).values()
        assert [service["command"].partition("; ")[2] for service in services] == commands
