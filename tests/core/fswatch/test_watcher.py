import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from runeya.core.fswatch import watcher as watching
from runeya.core.fswatch.listing import Tree
from runeya.core.fswatch.watcher import Watcher


async def sees(watcher, path, action):
    """Acts once the watches are set, so that only an event can bring the news."""
    waiting = asyncio.create_task(watcher.changes())
    await asyncio.sleep(0)
    async with asyncio.timeout(45):
        while watcher._watched != watcher._wanted() and not waiting.done():
            await asyncio.sleep(0.005)
        action()
        while path not in await waiting:
            waiting = asyncio.create_task(watcher.changes())


def watched_inodes():
    lines = []
    for path in Path("/proc/self/fdinfo").iterdir():
        with suppress(OSError):
            lines += path.read_text().splitlines()
    return {int(line.split()[2][4:], 16) for line in lines if line.startswith("inotify")}


async def test_an_ignored_folder_takes_no_watch_until_it_is_ignored_no_more(tmp_path):
    for name in ("node_modules/deep", "src"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / ".gitignore").write_text("node_modules/\n")
    async with Watcher(Tree(tmp_path)) as watcher:
        assert await watcher.changes() == {".gitignore", "src"}
        await sees(watcher, "src/a", (tmp_path / "src/a").touch)
        assert (tmp_path / "src").stat().st_ino in watched_inodes()
        assert (tmp_path / "node_modules").stat().st_ino not in watched_inodes()
        await sees(watcher, "node_modules/deep", (tmp_path / ".gitignore").unlink)
        await sees(watcher, "node_modules/deep/b", (tmp_path / "node_modules/deep/b").touch)


async def test_a_folder_that_was_replaced_is_still_watched(tmp_path):
    def replace():
        shutil.rmtree(tmp_path / "src")
        (tmp_path / "src").mkdir()

    (tmp_path / "src").mkdir()
    async with Watcher(Tree(tmp_path)) as watcher:
        await watcher.changes()
        await sees(watcher, "src/a", (tmp_path / "src/a").touch)
        await sees(watcher, "src/a", replace)
        await sees(watcher, "src/b", (tmp_path / "src/b").touch)


async def test_a_name_that_is_not_utf_8_is_seen_like_any_other(tmp_path):
    async with Watcher(Tree(tmp_path)) as watcher:
        await watcher.changes()
        await sees(watcher, "caf\udce9", (tmp_path / "caf\udce9").mkdir)
        await sees(watcher, "caf\udce9/a", (tmp_path / "caf\udce9/a").touch)


async def test_with_no_watch_left_it_polls(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watching, "RustNotify", refuse)
    async with Watcher(Tree(tmp_path)) as watcher:
        await watcher.changes()
        await sees(watcher, "a", (tmp_path / "a").touch)
        assert watcher.is_polling


async def test_asked_to_look_again_it_answers_even_with_nothing(tmp_path):
    async with Watcher(Tree(tmp_path)) as watcher:
        await watcher.changes()
        asyncio.get_running_loop().call_soon(watcher.look_again)
        assert await watcher.changes() == set()
