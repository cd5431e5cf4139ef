import os
import random
import shutil
import stat

import pytest

from runeya.agent.sync.copy import Copy
from runeya.controller.remote.sync.batches import Batches
from runeya.core.fswatch.listing import Tree
from runeya.core.protocol.sync import unpack


class Pair:
    def __init__(self, folder):
        self.root, self.work, self.state = folder / "root", folder / "work", folder / "state"
        self.root.mkdir()
        self.reconnect()

    def reconnect(self):
        self.tree, self.copy = Tree(self.root), Copy(self.work, self.state)
        self.batches = Batches(self.tree, self.copy.manifest())
        self.due = set(self.batches.manifest)

    def sync(self):
        """Returns how many bytes of content it took."""
        due, self.due, sent = self.due | self.tree.scan(), set(), 0
        for batch in self.batches.covering(due):
            sent += sum(len(content) for _, content in unpack(batch))
            self.copy.apply(batch)
        assert not self.copy.problems and not self.batches.problems
        return sent


def contents(folder):
    def describe(path):
        mode = path.lstat().st_mode
        read = os.readlink if stat.S_ISLNK(mode) else type(path).read_bytes
        return mode, None if stat.S_ISDIR(mode) else read(path)

    found = (
        folder / top / name for top, folders, files in os.walk(folder) for name in folders + files
    )
    return {path.relative_to(folder): describe(path) for path in found}


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def edit(dice, root):
    folders = sorted(top for top, _, _ in os.walk(root))
    path, other = (root / dice.choice(folders) / dice.choice(["a", "b", "é\udcff"]) for _ in "12")
    action = dice.choice(["write", "write", "folder", "folder", "link", "remove", "mode", "move"])
    if action == "mode" and path.exists() and not path.is_symlink():
        path.chmod(dice.choice([0o700, 0o755]))
    elif action == "move" and path.exists() and not os.path.lexists(other):
        if path not in other.parents:
            path.rename(other)
    else:
        remove(path)
    if action == "write":
        path.write_bytes(dice.randbytes(dice.choice([0, 3, 3, 3, 3, 3, 3, 2**20 + 5])))
    elif action == "folder":
        path.mkdir()
    elif action == "link":
        path.symlink_to(dice.choice(["a", "..", "nowhere"]))


@pytest.mark.parametrize("seed", range(4))
def test_after_any_edits_the_copy_equals_the_root(tmp_path, seed):
    dice, pair = random.Random(seed), Pair(tmp_path)
    for _ in range(60):
        for _ in range(dice.randint(1, 6)):
            edit(dice, pair.root)
        if dice.random() < 0.3:
            pair.reconnect()
        pair.sync()
        assert contents(pair.work) == contents(pair.root)


def test_only_what_differs_is_sent(tmp_path):
    pair = Pair(tmp_path)
    sizes = {"small": 10, "large": 3 * 2**20, "damaged": 100}
    for name, size in sizes.items():
        (pair.root / name).write_bytes(bytes(size))
    assert pair.sync() == sum(sizes.values())
    for name in sizes:
        os.utime(pair.root / name, (1, 1))
    assert pair.sync() == 0
    (pair.work / "damaged").write_text("by hand")
    pair.reconnect()
    assert pair.sync() == 100 and contents(pair.work) == contents(pair.root)


def test_what_was_there_already_is_never_deleted(tmp_path):
    pair = Pair(tmp_path)
    for side in (pair.root, pair.work):
        (side / "src").mkdir()
        (side / "src/cloned").write_text("same")
    (pair.root / "lib").mkdir()
    pair.sync()
    (pair.work / "lib/built").touch()
    for name in ("src", "lib"):
        shutil.rmtree(pair.root / name)
    pair.sync()
    assert (pair.work / "src/cloned").exists() and (pair.work / "lib/built").exists()


def test_a_root_that_is_gone_deletes_nothing(tmp_path):
    pair = Pair(tmp_path)
    (pair.root / "file").touch()
    pair.sync()
    shutil.rmtree(pair.root)
    pair.reconnect()
    pair.sync()
    assert os.listdir(pair.work) == ["file"]
