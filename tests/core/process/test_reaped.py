import subprocess
import sys

from support.waiting import until

CONTROLLER = """
import asyncio, pathlib, sys
from runeya.core.process.reaped import spawned

async def main(folder):
    files = {folder / "1.png": b"one", folder / "2.png": b"two"}
    argv = ["/bin/sh", "-c", "/bin/cat 1.png 2.png; echo; exec /bin/sleep 600"]
    async with spawned(argv, {}, folder, "", files) as process:
        print((await process.line()).decode(), end="", flush=True)
        await process.line()

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""


def test_a_programs_files_go_when_the_controller_is_killed(tmp_path):
    (folder := tmp_path / "images").mkdir()
    argv = [sys.executable, "-c", CONTROLLER, folder]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as controller:
        try:
            assert controller.stdout.readline() == b"onetwo\n"
        finally:
            controller.kill()
    until(lambda: not folder.exists())
