import os
import random
import shutil
import subprocess

import pytest

from runeya.core.fswatch.listing import Tree
from support.programs import require

NAMES = ["a", "b", "ab", "a.log", "b.c", "x1", "a b", "#c", "!d"]
GLOBS = [*NAMES[:7], "*", "**", "*.log", "a*", "?", "[ab]", "[!a]*", "x[[:digit:]]", r"\#c", r"\!d"]


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def git(folder, *words, stdin=""):
    env = {"HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    argv = [require("git"), "-c", "user.name=test", "-c", "user.email=test@localhost", *words]
    done = subprocess.run(argv, cwd=folder, env=env, input=stdin, capture_output=True, text=True)
    assert not done.stderr.startswith("fatal"), done.stderr
    return done.stdout


def listed(root):
    tree = Tree(root)
    tree.scan()
    return set(tree.entries)


def random_rules(dice):
    def line():
        body = "/".join(dice.choices(GLOBS, k=dice.choice([1, 1, 1, 2, 2, 3])))
        start = dice.choice(["", "", "", "/", "!", "!", "!/", "#"])
        return start + body + dice.choice(["", "", "", "/", "  ", "\r"])

    return "".join(f"{line()}\n" for _ in range(dice.randint(0, 5)))


def grow(dice, folder, depth):
    paths = []
    for name in dice.sample(NAMES, 5):
        paths.append(folder / name)
        if depth and dice.random() < 0.5:
            paths[-1].mkdir()
            paths += grow(dice, paths[-1], depth - 1)
        else:
            paths[-1].touch()
    return paths


@pytest.mark.parametrize("seed", range(3))
def test_it_ignores_exactly_what_git_does_also_after_the_rules_change(tmp_path, seed):
    dice = random.Random(seed)
    git(tmp_path, "init", "-q")
    paths = grow(dice, tmp_path, 3)
    folders = [tmp_path, *(path for path in paths if path.is_dir())]
    names = {str(path.relative_to(tmp_path)) for path in paths}
    tree = Tree(tmp_path)
    for turn in range(30):
        edited = [tmp_path, *dice.choices(folders, k=3)]
        for folder in edited:
            (folder / ".gitignore").write_text(random_rules(dice))
        if turn % 5 == 0:
            write(tmp_path, {".git/info/exclude": random_rules(dice)})
            tree.scan()
        else:
            tree.scan("/".join(folder.relative_to(tmp_path).parts) for folder in edited)
        ignored = git(tmp_path, "check-ignore", "-z", "--stdin", stdin="\0".join(names))
        assert names & set(tree.entries) == names - set(ignored.split("\0"))


def test_a_malformed_pattern_matches_nothing_and_spoils_no_other(tmp_path):
    write(tmp_path, {".gitignore": "\ufeffgone\n[z-a]\na[\n!\n/\nb\\\n[[x]\n", "gone": "", "b": ""})
    assert listed(tmp_path) == {".gitignore", "b"}


def test_a_root_inside_a_worktree_obeys_the_repository_around_it(tmp_path):
    write(tmp_path, {"main/.gitignore": "/app/built\n"})
    for words in (["init"], ["add", "."], ["commit", "-m", "x"], ["worktree", "add", "../other"]):
        git(tmp_path / "main", *words)
    write(tmp_path, {"main/.git/info/exclude": "*.mine\n"})
    write(tmp_path / "other/app", {"built": "", "notes.mine": "", "kept": ""})
    assert listed(tmp_path / "other/app") == {"kept"}


def test_a_repository_that_ignores_the_whole_root_has_no_say(tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "*\n", "project/file": ""})
    assert listed(tmp_path / "project") == {"file"}


def test_it_follows_no_symlink_and_lists_no_pipe(tmp_path):
    write(tmp_path, {"real/file": ""})
    (tmp_path / "link").symlink_to("real")
    os.mkfifo(tmp_path / ".gitignore")
    assert listed(tmp_path) == {"real", "real/file", "link"}


def test_a_root_that_is_gone_is_an_error_and_not_an_empty_folder(tmp_path):
    write(tmp_path, {"root/file": ""})
    tree = Tree(tmp_path / "root")
    tree.scan()
    shutil.rmtree(tree.root)
    assert tree.scan() == set() and set(tree.entries) == {"file"} and "" in tree.unreadable
